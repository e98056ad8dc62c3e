#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/service/service.h"

namespace sluice {

enum class LogFormat : std::uint8_t { Text, Json };

void set_log_format(LogFormat format);

using LogFields = std::vector<std::pair<std::string_view, std::string>>;

// One line on stderr: the time in UTC, the severity, the text and the fields, all with control
// characters escaped. From any thread.
void write_log(service::Severity severity, std::string_view text, const LogFields& fields = {});

}  // namespace sluice
