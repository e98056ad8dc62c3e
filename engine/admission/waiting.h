#pragma once

#include <optional>

#include "engine/admission/assignment.h"

namespace sluice {

// Why the unit's queues would not have it reserved at all, whatever the quota; empty if they would.
// `queue` is the unit's cluster queue, or null.
std::optional<Why> why_queues_refuse(const Books& books, const Object& unit,
                                     const ClusterQueueBook* queue);

// The reasons of a pending unit in their order: first what keeps it out of its queue's rounds, then
// what keeps it from being judged in them, then what its judgement finds.
std::optional<Why> why_not_considered(Books& books, const Object& unit);
std::optional<Why> why_not_judged(const Object& unit, const TreeQueue& queue, bool awaits_pods);
std::string_view reason_for(Misfit misfit);

// Why a pending unit waits, if that differs from the reason that it shows. Requires that rounds
// have settled. A reason does not depend on usage, so that a change of usage rewrites no waiting
// unit.
std::optional<Why> new_reason_to_wait(Books& books, const Object& unit, bool awaits_pods);

// For a unit that is about to take a hold.
Why why_holding(Books& books, const Object& unit, std::size_t victims);

}  // namespace sluice
