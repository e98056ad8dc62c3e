#pragma once

#include <string_view>

#include "net/service/service.h"

namespace sluice {

// One line on stderr: the time in UTC, the severity and the text, made printable. From any thread.
void write_log(service::Severity severity, std::string_view text);

}  // namespace sluice
