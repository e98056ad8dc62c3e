#pragma once

#include <vector>

#include "net/protocol/api.h"
#include "net/service/batch.h"
#include "net/service/reply.h"
#include "storage/store.h"

// Whatever leaves the server must be whole, although the engine's objects may be light.
namespace sluice::service {

// The places of the light objects that are to be shown.
using LightObjects = std::vector<ObjectPtr*>;

LightObjects light_objects_in(ObjectPtr& object);
LightObjects light_objects_in(api::Page& page);
LightObjects light_objects_in(std::vector<api::Position>& positions);
LightObjects light_objects_in(Receipt& receipt);  // As many as a receipt can show.

template <class T>
concept HoldsObjects = requires(T& answer) {
  light_objects_in(answer);
};

// These two block. On the commit lane they find the large fields of any unit that the engine held
// when they were asked for.
Result<> make_whole(const storage::Store& store, const LightObjects& places);
// Completes the commit, and with `for_subscribers` as many of the other changes as is cheap.
Result<> make_whole(const storage::Store& store, Batch& batch, bool for_subscribers);

}  // namespace sluice::service
