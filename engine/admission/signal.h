#pragma once

#include <optional>

#include "engine/books/cohort_tree.h"

// What a cluster queue that cannot act is waiting for, from outside itself.
namespace sluice {

// A figure of the queue's cohort, which is the same for all of that cohort's queues.
struct Signal {
  enum class Kind : std::uint8_t {
    Zero,
    Unused,         // What the cohort could give of the pair, beside committed usage.
    Planned,        // The same beside planned usage.
    Lack,           // Unused, negated, for what waits until there is less.
    Room,           // The most that some cohort below the root could give without borrowing.
    Victim,         // The lowest priority among borrowers of the pair, negated.
    ShareToMatch,   // As VictimQueues has it.
    CohortMayTake,  // 1 if the share of some cohort below the root is low enough to take victims.
    PairVersion,
    TreeVersion,
  };
  Kind kind = Kind::Zero;
  std::size_t pair = 0;  // A cell's number.
  auto operator<=>(const Signal&) const = default;
};

// The versions also follow the plan of a scope of backfill that has the node.
Load read_signal(const CohortTree& tree, const QuotaNode& cohort, Signal signal);
// The longest time for which the cohort's plan lets a unit take that much of the pair.
Duration time_allowed(const CohortTree& tree, const QuotaNode& cohort, std::size_t pair,
                      Load amount);

// It is met while the signal is at the threshold or above.
struct Trigger {
  Signal signal;
  Load threshold = 0;
  std::optional<Duration> time;  // If set, it also takes that so much is allowed for this long.
};
using Triggers = absl::InlinedVector<Trigger, 4>;

bool is_met(const CohortTree& tree, const QuotaNode& cohort, const Trigger& trigger);

}  // namespace sluice
