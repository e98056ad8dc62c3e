#include "engine/model/change.h"

#include <array>

namespace sluice {

std::string_view to_string(ChangeType type) {
  static constexpr std::array names{"created", "updated", "deleted"};
  return names.at(static_cast<std::size_t>(type));
}

std::string_view to_string(Cause cause) {
  static constexpr std::array names{
      "created",     "updated",     "deletionRequested", "deleted",   "waiting",  "reserved",
      "admitted",    "evicted",     "preempted",         "released",  "requeued", "finished",
      "deactivated", "reactivated", "holdTaken",         "holdEnded", "claimed",  "reprioritized",
      "counters",    "bookkeeping", "imported",          "undeleted"};
  static_assert(names.size() == static_cast<std::size_t>(last_cause) + 1);
  return names.at(static_cast<std::size_t>(cause));
}

}  // namespace sluice
