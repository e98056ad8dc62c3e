#include "tools/serve/log/log.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "engine/model/limits.h"
#include "engine/model/syntax.h"
#include "storage/codec/json/value.h"
#include "tools/serve/log/line_writer.h"

namespace sluice {
namespace {

using service::Severity;

constexpr std::size_t value_bytes_max = 2000;
constexpr std::size_t unwritten_bytes_max = 4 * limits::mib;
constexpr Duration flush_time_max = std::chrono::seconds(2);

std::atomic<LogFormat> log_format = LogFormat::Text;
std::atomic<Severity> log_level = Severity::Info;

std::string shortened(std::string_view value) {
  std::size_t end = 0;
  while (end < std::min(value.size(), value_bytes_max)) {
    end += std::max<std::size_t>(1, utf8_length(value.substr(end)));
  }
  return fmt::format("{}{}", value.substr(0, end), end < value.size() ? "..." : "");
}

// So that no value can pass for further fields.
std::string as_word(std::string_view value) {
  const auto needs_quotes = [](unsigned char c) {
    return c == ' ' || c == '"' || c == '=' || c >= 0x80;
  };
  if (!value.empty() && std::ranges::none_of(value, needs_quotes)) return std::string(value);
  std::string quoted;
  codec::write_json_string(quoted, value);
  return quoted;
}

std::string format_line(Severity severity, std::string_view text, const LogFields& fields) {
  constexpr std::array levels{"info", "warning", "error"};
  const char* const level = levels[static_cast<std::size_t>(severity)];
  const std::string time =
      format_timestamp(std::chrono::floor<Duration>(std::chrono::system_clock::now()), 3);
  if (log_format == LogFormat::Text) {
    std::string line = fmt::format("{} {} {}", time, level, text);
    for (const auto& [name, value] : fields) {
      line += fmt::format(" {}={}", name, as_word(shortened(value)));
    }
    return printable(line) + '\n';
  }
  std::string line = fmt::format(R"({{"time":"{}","level":"{}","message":)", time, level);
  codec::write_json_string(line, text);
  for (const auto& [name, value] : fields) {
    line += fmt::format(R"(,"{}":)", name);
    codec::write_json_string(line, shortened(value));
  }
  return line + "}\n";
}

LineWriter& stderr_writer() {
  static LineWriter writer(STDERR_FILENO, unwritten_bytes_max, [](std::uint64_t count) {
    return format_line(Severity::Error, "dropped lines, since stderr was not read",
                       {{"count", std::to_string(count)}});
  });
  return writer;
}

}  // namespace

void set_log_options(LogOptions options) {
  log_format = options.format;
  log_level = options.level;
}

bool is_logged(Severity severity) { return severity >= log_level; }

void write_log(Severity severity, std::string_view text, const LogFields& fields) {
  if (is_logged(severity)) stderr_writer().write(format_line(severity, text, fields));
}

void flush_log() { stderr_writer().flush(flush_time_max); }

}  // namespace sluice
