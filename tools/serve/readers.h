#pragma once

#include <optional>
#include <string>

#include "net/address/address.h"
#include "tools/command/command.h"

namespace sluice {

Reader into_path(std::string& path);
Reader into_tcp(std::optional<Address>& target);

}  // namespace sluice
