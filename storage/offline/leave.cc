#include "storage/offline/leave.h"

#include <fmt/core.h>

#include "storage/offline/checkpoint.h"
#include "storage/store.h"

namespace sluice::storage {

Result<> require_no_node(const std::string& directory) {
  const Directory place(directory);
  SLUICE_TRY(complete_replacement(place));
  const Result<Identity> identity = place.identity();
  if (!identity && identity.error().code == Code::Io) return tl::unexpected(identity.error());
  // Opening the store says what else is wrong.
  if (!identity || identity->node == Uid{}) return {};
  return fail(Code::Invalid,
              fmt::format("{0} belongs to a node of a group; start it with the group's --etcd, or "
                          "leave the group for good with `sluice store leave --data {0}`",
                          place.path()));
}

Result<RestoreReport> leave_group(const std::string& directory, Timestamp now,
                                  const Progress& progress) {
  const Directory place(directory);
  SLUICE_TRY(complete_replacement(place));
  const Result<Identity> identity = place.identity();
  if (!identity) return tl::unexpected(place.with_advice(identity.error()));
  if (identity->node == Uid{}) {
    return fail(Code::Invalid, place.path() + " is in no group, so it has none to leave");
  }
  // Opening it for writing makes its whole log count, which a reader beside the lock would not.
  auto store = Store::open({.directory = directory, .reserve_bytes = 0});
  SLUICE_TRY(store);
  Result<RestoreReport> made = place.replacement().and_then([&](const Directory& fresh) {
    return (*store)->snapshot().and_then([&](Snapshot source) {
      return restore_from(source, source.head(), {.directory = fresh.path()}, now, progress);
    });
  });
  SLUICE_TRY(made);
  store->reset();
  const auto lock = place.lock();
  SLUICE_TRY(lock);
  SLUICE_TRY(place.replace());
  return made;
}

}  // namespace sluice::storage
