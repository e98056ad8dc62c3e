#pragma once

#include "engine/books/unit_state.h"

// A command that nobody would start must not keep quota idle, or preempt. So one that has met no
// worker reports that in a condition, until a worker makes the condition False. Meanwhile the other
// commands of its owner in its local queue show the condition too, with another reason.
namespace sluice {

namespace condition {
inline constexpr std::string_view worker_missing = "WorkerMissing";
}

inline bool awaits_worker(const Object& unit) {
  return shows(unit, condition::worker_missing) && is_detached_command(unit);
}

bool has_met_no_worker(const Object& unit);

// The same, of a unit that would otherwise wait in line. Null is no unit.
inline bool reports_missing_worker(const Object* unit) {
  return unit != nullptr && has_met_no_worker(*unit) && is_pending(*unit) && spec_of(*unit).active;
}

}  // namespace sluice
