#include "engine/lifecycle/reconcile.h"

#include "engine/lifecycle/deadlines.h"
#include "engine/lifecycle/deletion.h"
#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/reconcile_unit.h"

namespace sluice {
namespace {

// The version whose deletion is to be asked for. Empty if it is to stay.
std::optional<Object> doomed_version(const Object& object, const Books& books, bool outlived) {
  const bool is_doomed =
      object.metadata().deletion_time || outlived || books.is_terminating(object.key().ns);
  if (!is_doomed) return std::nullopt;
  Object next = object;
  if (next.kind() == Kind::Unit && (outlived || next.metadata().owner_references.empty())) {
    strip_in_use_finalizer(next);
  }
  return next;
}

bool go_on_with_deletion(Draft& draft, const ObjectPtr& object, bool outlived) {
  std::optional<Object> next = doomed_version(*object, draft.books(), outlived);
  return next && request_deletion(draft, object, *std::move(next)) != object;
}

}  // namespace

bool has_step_toward_deletion(const Object& unit, Books& books, bool outlived) {
  const std::optional<Object> next = doomed_version(unit, books, outlived);
  return next && (!unit.metadata().deletion_time || next->definition != unit.definition ||
                  can_go(*next, books));
}

DueDeadlines reconcile(Draft& draft, Timers& timers, const ObjectPtr& object) {
  Books& books = draft.books();
  const DueDeadlines due =
      timers.set(*object, deadlines_of(*object, books, draft.now()), draft.now());
  if (go_on_with_deletion(draft, object, due.has(DeadlineKind::Retention))) return due;
  static_assert(kinds_with_rules == 11, "a new kind may need a case here");
  switch (object->kind()) {
    case Kind::Unit:
      reconcile_unit(draft, *object, due);
      break;
    case Kind::ClusterQueue:
    case Kind::LocalQueue:
      if (!refresh_active(draft, *object) && due.has(DeadlineKind::Sampling)) {
        sample_consumption(draft, *books.forest().find_local_queue(object->key()), {});
      }
      break;
    default:
      break;
  }
  return due;
}

}  // namespace sluice
