#include "tools/serve/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>

#include "engine/model/syntax.h"
#include "storage/codec/json/value.h"

namespace sluice {
namespace {

std::atomic<LogFormat> log_format = LogFormat::Text;

spdlog::logger stderr_logger(const std::string& pattern) {
  spdlog::logger made("sluice", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  made.set_pattern(pattern, spdlog::pattern_time_type::utc);
  return made;
}

std::string as_words(std::string_view text, const LogFields& fields) {
  std::string line(text);
  for (const auto& [name, value] : fields) line += fmt::format(" {}={}", name, value);
  return printable(line);
}

std::string as_members(std::string_view text, const LogFields& fields) {
  std::string line = R"("message":)";
  codec::write_json_string(line, text);
  for (const auto& [name, value] : fields) {
    line += fmt::format(R"(,"{}":)", name);
    codec::write_json_string(line, value);
  }
  return line;
}

}  // namespace

void set_log_format(LogFormat format) { log_format = format; }

void write_log(service::Severity severity, std::string_view text, const LogFields& fields) {
  static spdlog::logger words = stderr_logger("%Y-%m-%dT%H:%M:%S.%eZ %l %v");
  static spdlog::logger json = stderr_logger(R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l",%v})");
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  const bool is_json = log_format == LogFormat::Json;
  const std::string line = is_json ? as_members(text, fields) : as_words(text, fields);
  (is_json ? json : words)
      .log(levels[static_cast<std::size_t>(severity)], spdlog::string_view_t(line));
}

}  // namespace sluice
