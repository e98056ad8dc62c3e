#pragma once

#include <string_view>

#include "tools/command/command.h"

// Asking a person before something that is hard to take back.
namespace sluice {

// Whether stdin and stderr are a terminal. A script is never asked.
bool can_ask();

// Anything but "y" or "yes" is a no, and so is the end of the input.
bool ask_yes_or_no(std::string_view question);

Option yes_option(bool& is_confirmed);

}  // namespace sluice
