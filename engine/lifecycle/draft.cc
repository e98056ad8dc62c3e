#include "engine/lifecycle/draft.h"

#include "engine/lifecycle/priority.h"
#include "engine/lifecycle/transitions.h"

namespace sluice {
namespace {

// kubectl's wait ignores a condition that is behind the object's generation.
void refresh_generation(Conditions& conditions, std::int64_t generation) {
  for (Condition& each : conditions.edit()) {
    if (is_engine_condition(each.type)) each.observed_generation = generation;
  }
}

}  // namespace

ObjectPtr Draft::create(Object object) {
  Metadata& metadata = object.definition.edit().metadata;
  metadata.generation = 1;
  metadata.creation_time = now_.wall;
  metadata.created_at = object.defined_at = object.edited_at = next(head_);
  return record(ChangeType::Created, Cause::Created, std::move(object));
}

ObjectPtr Draft::bring_back(Object object) {
  // To the store and to timers it is a new object.
  object.definition.edit().metadata.created_at = object.defined_at = object.edited_at = next(head_);
  return record(ChangeType::Created, Cause::Undeleted, std::move(object));
}

ObjectPtr Draft::update(const Object& before, Object after, Cause cause) {
  stamp(before, after, cause);
  return record(ChangeType::Updated, cause, std::move(after));
}

ObjectPtr Draft::remove(const Object& before, Object last_state) {
  // The record would store up to a MiB again, and the history has it.
  if (before.kind() == Kind::Unit && !progress_of(status_of(last_state)).result.empty()) {
    edit_progress(last_state, [](UnitProgress& progress) { progress.result = {}; });
  }
  stamp(before, last_state, Cause::Deleted);
  return record(ChangeType::Deleted, Cause::Deleted, std::move(last_state));
}

void Draft::stamp(const Object& before, Object& after, Cause cause) const {
  const Revision revision = next(head_);
  if (cause != Cause::Counters && !keeps_class_value(before, after)) after.edited_at = revision;
  if (after.definition == before.definition) {
    after.definition = before.definition;
    return;
  }
  after.defined_at = revision;
  if (after.definition->spec == before.definition->spec &&
      after.metadata().deletion_time == before.metadata().deletion_time) {
    return;
  }
  const std::int64_t generation = ++after.definition.edit().metadata.generation;
  if (auto* unit = std::get_if<UnitStatus>(&after.status)) {
    refresh_generation(unit->conditions, generation);
  }
}

ObjectPtr Draft::record(ChangeType type, Cause cause, Object object) {
  const bool removed = type == ChangeType::Deleted;
  if (object.kind() == Kind::Unit) {
    follow_with_queuing(object, removed, now_.wall);
    books_.sharing().share(edit_status_of(object));
    if (type == ChangeType::Created) books_.sharing().share(object.definition.edit());
  }
  object.revision = head_ = next(head_);
  ObjectPtr stored = std::make_shared<const Object>(std::move(object));
  ObjectPtr previous = books_.put(stored->key(), removed ? nullptr : stored);
  if (changes_.empty()) changes_.reserve(2);  // A submit and its admission.
  changes_.push_back({type, cause, stored, std::move(previous)});
  return stored;
}

void Draft::undo() {
  for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
    books_.put(change->key(), change->previous);
  }
  head_ = Revision{number(head_) - changes_.size()};
}

}  // namespace sluice
