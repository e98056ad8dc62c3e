#pragma once

#include "engine/books/cohort_tree.h"

// What a cluster queue that cannot act is waiting for, from outside itself.
namespace sluice {

// A figure of the queue's cohort, which is the same for all of that cohort's queues.
struct Signal {
  enum class Kind : std::uint8_t {
    Zero,
    Unused,         // What the cohort could give of the pair, beside committed usage.
    Planned,        // The same beside planned usage.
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

Load read_signal(const CohortTree& tree, const QuotaNode& cohort, Signal signal);

// It is met while the signal is at the threshold or above.
struct Trigger {
  Signal signal;
  Load threshold = 0;
};
using Triggers = absl::InlinedVector<Trigger, 4>;

}  // namespace sluice
