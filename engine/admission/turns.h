#pragma once

#include "engine/admission/offer.h"

// Owners in a queue's line: their turns, their caps, and the limits of their arrays.
namespace sluice {

// Whether some waiting unit of the queue may have a party.
bool has_parties(const TreeQueue& queue);

// Adds the parts whose units may start, and puts all in order. Requires current indexes.
void add_parts(const Books& books, const TreeQueue& queue, Indexes& indexes);

// The queue's figures, brought up to `now`. Requires that its owners take turns.
OwnerTurns turns_at(const TreeQueue& queue, Timestamp now);

// The entry of the queue's cap that the unit alone is larger than, or null.
const ResourceAmount* cap_below(const Books& books, const TreeQueue& queue, const Object& unit);

}  // namespace sluice
