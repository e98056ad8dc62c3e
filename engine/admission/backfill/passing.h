#pragma once

#include "engine/admission/backfill/plan.h"
#include "engine/admission/offer.h"

// The units of a scope of backfill that may go ahead of its head. The plan is null if it has none.
namespace sluice {

// A unit that ends in time is judged as ever. Any other may take only what will be spare.
Judgement judge_beside(const Plan* plan, const Contender& contender);

// The first unit of the queue, in the scope's order, that can act by that judgement.
Offer passing_offer(const Books& books, const TreeQueue& queue, const Plan* plan,
                    const Budget& budget);

}  // namespace sluice
