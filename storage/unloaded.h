#pragma once

#include <optional>
#include <vector>

#include "storage/store.h"

// Reads what a server does not keep in memory: finished units, and large fields. These see the
// store as far as it is folded, so they are right about a unit that has no later change. Any thread
// may call them.
namespace sluice::storage {

// False only if no finished unit has that key. It reads nothing.
bool may_have_finished(const Store& store, const Key& unit);

Result<ObjectPtr> find_finished(const Store& store, const Key& unit);  // Null if there is none.

// The same version of a light unit, whole. If a later change has been folded, the version must be
// in the store; Expired if it has also been trimmed.
Result<ObjectPtr> find_whole(const Store& store, const Object& light);

// Finished units are in this order for their expiry.
struct FinishPlace {
  Timestamp time;  // As finished_at() has it.
  Key unit{Kind::Unit};
  auto operator<=>(const FinishPlace&) const = default;
};

// The work of a page is bounded. Its units are light, and it may leave out one that is changing.
struct FinishedPage {
  std::vector<ObjectPtr> units;
  std::optional<FinishPlace> next;
};
// From a place on, those that finished by `until`. `next` is the first of the rest, however late.
Result<FinishedPage> finished_by(const Store& store, const FinishPlace& from, Timestamp until);
// From a key on, those of its namespace.
Result<FinishedPage> finished_in_namespace(const Store& store, const Key& from);

}  // namespace sluice::storage
