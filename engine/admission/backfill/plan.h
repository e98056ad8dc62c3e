#pragma once

#include <optional>

#include "engine/books/cohort_tree.h"

namespace sluice {

// The start of a scope's first waiting unit, which no other unit of the scope may delay.
struct Plan {
  const BackfillScope* scope = nullptr;
  const TreeQueue* queue = nullptr;
  const Object* unit = nullptr;
  Needs needs;       // Without amounts of zero. They are part of UsageKind::AtPlan.
  PlannedEnd after;  // It starts when all up to this have ended.
  Timestamp now;

  // Not before now. Empty if it needs quota of a unit that declares no time.
  std::optional<Timestamp> start() const;
  // A unit that starts now ends in time if it declares at most this. It may be negative.
  Duration time_left() const;

  bool uses(const Cell& any) const;  // Its pair, in whichever node.
  // How much a node of the scope can take and still have at the start. Requires uses().
  Load spare(const Cell& cell) const;
  bool leaves(const Cell& cell, Amount amount) const {
    return amount == 0 || !uses(cell) || amount <= spare(cell);
  }
};

// What a node of the scope could get in that picture of the future, or else if nothing ran there.
Load room_in(const BackfillScope& scope, const Cell& cell, std::optional<UsageKind> picture);

}  // namespace sluice
