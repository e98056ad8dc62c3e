#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/object.h"

namespace sluice {

// The numbers of both enumerations are stored.
enum class ChangeType : std::uint8_t { Created, Updated, Deleted };

// Why a change was made.
enum class Cause : std::uint8_t {
  Created,
  Updated,
  DeletionRequested,  // Finalizers or use keep the object for now.
  Deleted,
  Waiting,  // A pending unit got a new reason.
  Reserved,
  Admitted,  // Also a reservation that admits at once.
  Evicted,
  Preempted,
  Released,
  Requeued,
  Finished,
  Deactivated,
  Reactivated,
  HoldTaken,
  HoldEnded,
  Claimed,
  Reprioritized,  // Its class has a new value.
  Counters,       // A queue's or cohort's figures.
  Bookkeeping,    // Any other change that the engine makes by itself.
  Imported,
  Undeleted,  // It is back, or is no longer to be deleted.
};
inline constexpr Cause last_cause = Cause::Undeleted;

std::string_view to_string(ChangeType type);  // "created"
std::string_view to_string(Cause cause);      // "holdTaken"

// One object's new state.
struct Change {
  ChangeType type = ChangeType::Created;
  Cause cause = Cause::Created;
  ObjectPtr object;    // For a deletion: the last state, with the deletion's revision.
  ObjectPtr previous;  // Null for a creation.
  // No operation asked for it: the engine made it in the cascade of somebody's transaction.
  bool is_follow_up = false;

  Revision revision() const { return object->revision; }
  const Key& key() const { return object->key(); }
  bool redefines() const { return object->defined_at == object->revision; }
};

}  // namespace sluice
