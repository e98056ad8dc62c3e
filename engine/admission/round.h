#pragma once

#include <string_view>
#include <vector>

#include "engine/books/books.h"

namespace sluice {

// What a round asks for. It points to units but not into the tree, so it outlasts the changes that
// carry it out.
struct Decision {
  enum class Action : std::uint8_t {
    Rest,        // Nothing can move.
    AwaitPods,   // Nothing can move; `unit` would, but for blockAdmission.
    Unfinished,  // The budget ran out. Another round goes on from there.
    EndHold,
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
};

// The one next change for the tree. It depends on the stored objects alone.
Decision play_round(const Books& books, const CohortTree& tree, Budget& budget);

}  // namespace sluice
