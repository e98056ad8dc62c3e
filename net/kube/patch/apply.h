#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "storage/codec/json/objects.h"

// Server-side apply, and the ownership of fields that it rests on.
//
// Only what cannot be inferred is stored. A field of a unit's status that nobody owns counts as
// applied by kueue-admission, so an owner completes an eviction by omission; reclaimable pods and
// conditions of other types than Kueue's are exempt. A field of the metadata or the spec that
// nobody owns belongs to the manager that created the object, or else, unless it has its default,
// to "sluice". A condition is owned as a whole.
namespace sluice::kube {

// A field that an apply would change, and one of the other managers that own it.
struct FieldConflict {
  Text manager;
  std::string path;  // ".spec.queueName"
};

struct FieldWrite {
  std::string_view manager;
  bool on_status = false;  // Through /status; otherwise it is about the metadata and the spec.
  bool force = false;      // Of an apply.
  std::vector<FieldConflict>* conflicts = nullptr;  // Gets all those of a refused apply.
};

// The object with `intent` applied and its managers brought up to date; the other part of it, and
// all that JSON hides, is as stored. `stored` is null for a creation, which `on_status` rules out.
// Requires `options.kind`. The intent's resourceVersion and uid are the caller's to check.
//
// Conflict, with the first such path as the error's field, if it would change another manager's
// field without force. Malformed for a list with a key twice. TooLarge if the paths of the fields
// outweigh an object. Else read_object's errors.
Result<Object> server_side_apply(const Object* stored, const codec::Json& intent,
                                 const FieldWrite& write, const codec::ReadOptions& options);

// For every other write: gives the fields that it changes to its manager, in `after`'s
// metadata.managers or status_managers. `before` is null for a creation. A write that changes no
// field leaves the managers as `before` has them.
void record_update(const Object* before, Object& after, const FieldWrite& write);

}  // namespace sluice::kube
