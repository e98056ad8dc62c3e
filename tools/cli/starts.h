#pragma once

#include <map>
#include <set>
#include <string>

#include "tools/cli/source.h"

namespace sluice::cli {

std::string format_start(Timestamp start, Timestamp now);  // "in 2h10m", "now"

// The START column of a listing. It asks once for each cohort tree that has a waiting unit.
class Starts {
 public:
  explicit Starts(Source& source) : source_(source) {}

  // "in 2h10m" or "unknown"; empty for a unit that does not wait.
  std::string of(const Object& unit);

 private:
  Source& source_;
  std::set<Key> asked_;  // Local queues.
  std::map<Key, std::string> known_;
};

}  // namespace sluice::cli
