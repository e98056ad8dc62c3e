#pragma once

#include <string_view>
#include <vector>

#include "engine/admission/offer.h"

namespace sluice {

// What a round asks for. It points to units but not into the tree, so it outlasts the changes that
// carry it out.
struct Decision {
  enum class Action : std::uint8_t {
    Rest,        // Nothing can move.
    AwaitPods,   // Nothing can move; `unit` would, but for blockAdmission.
    Unfinished,  // The budget ran out. Another round goes on from there.
    EndHolds,    // Those of the victims.
    Reserve,
    Preempt,  // Evict the victims, and give `unit` a hold on the admission.
  };
  struct Victim {
    const Object* unit = nullptr;
    bool is_hold = false;
    std::string_view reason;
  };

  Action action = Action::Rest;
  const Object* unit = nullptr;
  Admission admission;
  std::vector<Victim> victims;
  bool has_entries = false;  // It has judged some, which another round must do again.
};

// What a blocked head keeps from the entries behind it, lest they take the quota that it waits
// for. A queue that can reclaim from anyone needs no such care.
Needs shield_of(const Entry& entry);

// The one next change for the tree. It depends on the stored objects alone, and with backfill on
// the time. A tree that is at rest stays so as time passes.
Decision play_round(const Books& books, CohortTree& tree, Timestamp now, const Budget& budget);

// A reservation in that queue which the rounds of its tree would make sooner or later, and whose
// time makes no difference to any other decision: no other queue waits for its pairs. `is_settled`
// says that nothing is left to reconcile in a queue. Empty if there is none.
using IsSettled = absl::FunctionRef<bool(const TreeQueue&)>;
std::optional<Decision> uncontested_reservation(const Books& books, const TreeQueue& queue,
                                                IsSettled is_settled, Timestamp now,
                                                const Budget& budget);

}  // namespace sluice
