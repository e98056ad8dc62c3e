#pragma once

#include <string>

#include "engine/model/object.h"

namespace sluice::service {

// For a log: `keepFinished from "1h0m0s" to "24h0m0s"; fairSharing from {} to unset`. Empty if the
// two specs are the same.
std::string describe_differences(const Object& before, const Object& after);

}  // namespace sluice::service
