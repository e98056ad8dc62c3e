#pragma once

#include "engine/books/queue_books.h"

// Usage-based admission fair sharing: local queues that have used less go first.
namespace sluice {

// The queue's stored consumption, or null if it has none yet.
const Consumption* consumption_of(const LocalQueueBook& queue);

// What orders local queues: consumption, plus a penalty for units that are reserved but not yet
// admitted, weighted by resource and divided by the queue's weight.
double weighted_usage(const LocalQueueBook& queue, const AdmissionFairSharingSettings& settings);

// The consumption after blending in the admitted usage since the last sample. `just_admitted` is
// part of that usage in the books; it has not run yet, and adds its penalty instead.
Consumption sample(const LocalQueueBook& queue, const Charge& just_admitted,
                   const AdmissionFairSharingSettings& settings, Timestamp now);

}  // namespace sluice
