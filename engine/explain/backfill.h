#pragma once

#include <optional>
#include <string>

#include "engine/admission/backfill/planner.h"
#include "engine/explain/inquiry.h"

// What answers say of backfill's plans, and of units that would gain from one.
namespace sluice::explain {

// That of the queue's scope, brought up to date. Null without backfill, or if that takes too long.
const Planner* planner_now(const Inquiry& inquiry, const Books& books, const TreeQueue& queue);

BackfillPlan describe_plan(const Inquiry& inquiry, Books& books, const Plan& plan);
// Those of the tree's scopes, as many as a bounded time allows.
List<BackfillPlan> plans_in(const Inquiry& inquiry, Books& books, CohortTree& tree);

// "in 2h (2026-03-02T17:39:52Z)", "as soon as ...", "once ..."
std::string when_planned(const Plan& plan);

// The longest time limit with which the unit would end before the plan's start. Empty if none
// would, and if the start is unknown.
std::optional<Duration> limit_to_pass(const Plan& plan, const Object& unit);

// A sentence on the running units that have passed this one in the pairs that it is short of, and
// on how backfill would stop that. Empty if there are none that it could stop.
std::optional<std::string> note_on_being_passed(const Inquiry& inquiry, const Contender& contender,
                                                const FlavorStanding& flavor);

}  // namespace sluice::explain
