#pragma once

#include <string>
#include <vector>

#include "storage/codec/json/value.h"

namespace sluice::codec {

struct Difference {
  std::string path;  // "spec.podSets[main].count": an item by its name, or else by its number.
  Json before;       // Null if the field was absent.
  Json after;
};

// The smallest parts in which two JSON objects differ. It takes about as long as sorting them.
std::vector<Difference> differences_between(const Json& before, const Json& after);

}  // namespace sluice::codec
