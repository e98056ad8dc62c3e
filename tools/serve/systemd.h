#pragma once

#include <string_view>

namespace sluice {

// Sends a state such as "READY=1" to the socket in $NOTIFY_SOCKET, if there is one.
void notify_systemd(std::string_view state);

}  // namespace sluice
