#include "net/service/memory/light_objects.h"

#include "engine/model/large_fields.h"
#include "engine/model/limits.h"
#include "engine/validation/validation.h"
#include "storage/unloaded.h"

namespace sluice::service {
namespace {

// Past this, subscribers read a commit's objects from the store, at their own pace.
constexpr std::size_t published_bytes_max = 8 * limits::mib;

void add_if_light(ObjectPtr& object, LightObjects& places) {
  if (object && is_light(*object)) places.push_back(&object);
}

template <class Items, class Item>
void add_up_to(std::size_t bytes_max, Items& items, ObjectPtr Item::*member, LightObjects& places) {
  const auto is_light_item = [&](const Item& item) {
    return item.*member && is_light(*(item.*member));
  };
  if (std::ranges::none_of(items, is_light_item)) return;
  std::size_t bytes = 0;
  for (Item& item : items) {
    if (item.*member) bytes += size_in_bytes(*(item.*member));
    if (bytes <= bytes_max) add_if_light(item.*member, places);
  }
}

}  // namespace

LightObjects light_objects_in(ObjectPtr& object) {
  LightObjects places;
  add_if_light(object, places);
  return places;
}

LightObjects light_objects_in(api::Page& page) {
  LightObjects places;
  for (ObjectPtr& object : page.objects) add_if_light(object, places);
  return places;
}

LightObjects light_objects_in(std::vector<api::Position>& positions) {
  LightObjects places;
  for (api::Position& position : positions) add_if_light(position.unit, places);
  return places;
}

LightObjects light_objects_in(Receipt& receipt) {
  LightObjects places;
  if (receipt.shown == Shown::Objects) {
    add_up_to(receipt_bytes_max, receipt.results, &OperationResult::object, places);
  }
  add_up_to(receipt_bytes_max, receipt.changes, &Change::object, places);
  return places;
}

Result<> make_whole(const storage::Store& store, const LightObjects& places) {
  for (ObjectPtr* const place : places) {
    Result<ObjectPtr> whole = storage::find_whole(store, **place);
    SLUICE_TRY(whole);
    *place = *std::move(whole);
  }
  return {};
}

Result<> make_whole(const storage::Store& store, Batch& batch, bool for_subscribers) {
  LightObjects places;
  std::size_t bytes = 0;
  for (Change& change : batch.changes) {
    if (for_subscribers) bytes += large_bytes_on_disk(*change.object);
    if (storage::Commit::needs_large_fields(change) ||
        (for_subscribers && bytes <= published_bytes_max)) {
      add_if_light(change.object, places);
    }
  }
  SLUICE_TRY(make_whole(store, places));
  batch.commit.complete(batch.changes);
  return {};
}

}  // namespace sluice::service
