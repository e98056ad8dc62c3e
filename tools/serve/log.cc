#include "tools/serve/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>

#include "engine/model/syntax.h"

namespace sluice {

void write_log(service::Severity severity, std::string_view text) {
  static spdlog::logger logger = [] {
    spdlog::logger made("sluice", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
    return made;
  }();
  constexpr std::array levels{spdlog::level::info, spdlog::level::warn, spdlog::level::err};
  const std::string line = printable(text);
  logger.log(levels[static_cast<std::size_t>(severity)], spdlog::string_view_t(line));
}

}  // namespace sluice
