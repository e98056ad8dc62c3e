#include "engine/lifecycle/deletion.h"

#include <algorithm>

#include "engine/model/annotations.h"

namespace sluice {
namespace {

bool is_in_use_finalizer(const Text& name) { return name == in_use_finalizer; }

bool has_contents(const Text& ns, const Objects& objects) {
  return std::ranges::any_of(all_kinds(), [&](const KindInfo& kind) {
    const Object* first = kind.namespaced ? objects.first_from({kind.kind, ns, {}}) : nullptr;
    return first != nullptr && first->key().ns == ns;
  });
}

bool is_in_use(const Object& object, Books& books) {
  static_assert(kinds_with_rules == 11, "a new kind may need a case here");
  switch (object.kind()) {
    case Kind::Unit:
      // Its dependents have yet to learn how it ended.
      if (is_finished(object)) return books.is_awaited(object.key());
      return status_of(object).claim && is_reserved(object);
    case Kind::ClusterQueue:
      return books.forest().find_cluster_queue(object.key().name)->counts.reserving > 0;
    case Kind::ResourceFlavor:
    case Kind::AdmissionCheck:
      return books.forest().is_named_by_a_queue(object.key());
    case Kind::Namespace:
      return has_contents(object.key().name, books.objects()) ||
             books.unloaded().has_any_in(object.key().name);
    default:
      return false;
  }
}

}  // namespace

bool shows_in_use_finalizer(Kind kind) {
  return kind == Kind::ClusterQueue || kind == Kind::ResourceFlavor || kind == Kind::AdmissionCheck;
}

bool can_go(const Object& object, Books& books) {
  const Metadata& metadata = object.metadata();
  // On a unit that finalizer is its owner's, and without an owner nobody would take it off.
  const bool is_ours = shows_in_use_finalizer(object.kind()) ||
                       (object.kind() == Kind::Unit && metadata.owner_references.empty());
  return std::ranges::all_of(
             metadata.finalizers,
             [&](const Text& name) { return is_ours && is_in_use_finalizer(name); }) &&
         !is_in_use(object, books);
}

ObjectPtr request_deletion(Draft& draft, const ObjectPtr& before, Object object) {
  if (can_go(object, draft.books())) return draft.remove(*before, std::move(object));
  if (!object.metadata().deletion_time) {
    object.definition.edit().metadata.deletion_time = draft.now().wall;
  }
  if (object.definition == before->definition) return before;
  return draft.update(*before, std::move(object), Cause::DeletionRequested);
}

bool strip_in_use_finalizer(Object& unit) {
  if (std::ranges::none_of(unit.metadata().finalizers, is_in_use_finalizer)) return false;
  unit.definition.edit().metadata.finalizers.erase_if(is_in_use_finalizer);
  return true;
}

}  // namespace sluice
