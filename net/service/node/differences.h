#pragma once

#include <string>
#include <vector>

#include "engine/model/object.h"
#include "storage/codec/json/value.h"

namespace sluice::service {

struct Difference {
  std::string path;    // "resourceGroups[0].flavors[a100].resources[cpu].nominalQuota"
  codec::Json before;  // Null if it was not set.
  codec::Json after;
};

// The smallest parts that differ. The items of a list go by their names, if they have any.
std::vector<Difference> differences_between(const codec::Json& before, const codec::Json& after);

// For a log: `keepFinished from "1h0m0s" to "24h0m0s"; fairSharing from {} to unset`. Empty if the
// two specs are the same.
std::string describe_differences(const Object& before, const Object& after);

}  // namespace sluice::service
