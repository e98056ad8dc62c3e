#pragma once

#include <cstdint>

#include "engine/model/error.h"
#include "engine/model/time.h"

namespace sluice::storage {

class StoreBuilder;

// A new store that starts from the state of another, with a new id and no history. Its revisions
// lie above all that the other can have given out, so every earlier watch expires. Its objects keep
// their revisions.
struct Incarnation {
  Uid id;
  Revision head{};
  std::uint64_t objects = 0;
};

// A revision that is at least `head`, and that no earlier incarnation can have passed by `now`.
Revision incarnation_start(Revision head, Timestamp now);

// Requires a head at or after incarnation_start(). An empty id means a random one.
Result<Incarnation> finish_incarnation(StoreBuilder& builder, Revision head, Timestamp now,
                                       Uid id = {});

}  // namespace sluice::storage
