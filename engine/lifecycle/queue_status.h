#pragma once

#include "engine/lifecycle/draft.h"

namespace sluice {

bool has_counters(Kind kind);

// The status of a queue or a cohort as the books stand. Requires has_counters().
Status live_status(const Object& object, Books& books, Timestamp now);

// Stores a queue's live status if its Active condition is out of date; counters alone can wait.
bool refresh_active(Draft& draft, const Object& queue);

// Stores a new sample of a local queue's consumption, if admission fair sharing is on.
void sample_consumption(Draft& draft, const LocalQueueBook& queue, const Charge& just_admitted);

// If a unit's change starts or ends a reservation where owners take turns, stores their use.
void follow_owners_use(Draft& draft, const Change& change);

}  // namespace sluice
