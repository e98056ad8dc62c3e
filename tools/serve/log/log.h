#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/service/service.h"

// The server's log, on stderr. Any thread may call these.
namespace sluice {

enum class LogFormat : std::uint8_t { Text, Json };

struct LogOptions {
  LogFormat format = LogFormat::Text;
  service::Severity level = service::Severity::Info;  // Lesser lines are left out.
};

void set_log_options(LogOptions options);
bool is_logged(service::Severity severity);

using LogFields = std::vector<std::pair<std::string_view, std::string>>;

// One line: the time in UTC, the severity, the text and the fields, all with control characters
// escaped. What a client has chosen belongs in a field, which is quoted if need be, and cut short
// if it is long. The call does not wait for stderr.
void write_log(service::Severity severity, std::string_view text, const LogFields& fields = {});

// Before the process ends. It gives up after two seconds.
void flush_log();

}  // namespace sluice
