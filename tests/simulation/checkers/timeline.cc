#include "tests/simulation/checkers/timeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/lifecycle/queue_status.h"

namespace sluice::test {

Timeline::Timeline(const History& history) : first_(history.origin.head), last_(history.head()) {
  for (const auto& [key, object] : history.origin.contents) {
    changes_[key].push_back({.object = object});
  }
  for (const storage::PastTransaction& transaction : history.journal) {
    for (const Change& change : transaction.changes) changes_[change.key()].push_back(change);
  }
}

bool Timeline::reaches(Revision revision) const { return first_ <= revision && revision <= last_; }

const Change* Timeline::last_change(const Key& key, Revision at) const {
  const auto found = changes_.find(key);
  if (found == changes_.end()) return nullptr;
  const auto later = std::ranges::upper_bound(found->second, at, {}, &Change::revision);
  return later == found->second.begin() ? nullptr : &*std::prev(later);
}

ObjectPtr Timeline::find(const Key& key, Revision at) const {
  const Change* change = last_change(key, at);
  return change == nullptr || change->type == ChangeType::Deleted ? nullptr : change->object;
}

std::vector<ObjectPtr> Timeline::matching(const Filter& filter, Revision at) const {
  std::vector<ObjectPtr> objects;
  for (const auto& [key, changes] : changes_) {
    if (filter.kind.value_or(key.kind) != key.kind) continue;
    ObjectPtr object = find(key, at);
    if (object && matches(filter, *object)) objects.push_back(std::move(object));
  }
  return objects;
}

bool Timeline::has(const Object& shown) const {
  const Change* change = last_change(shown.key(), shown.revision);
  return change != nullptr && same_version(shown, *change->object);
}

std::string Timeline::difference(const Contents& contents, Revision at) const {
  if (!reaches(at)) return fmt::format("the journal has no revision {}", number(at));
  for (const ObjectPtr& object : matching({}, at)) {
    if (!contents.contains(object->key())) return version_name(*object) + " is missing";
  }
  for (const auto& [key, object] : contents) {
    const ObjectPtr stored = find(key, at);
    if (!stored || *stored != *object) return version_name(*object) + " does not belong there";
  }
  return {};
}

bool same_version(const Object& shown, const Object& stored) {
  if (!has_counters(shown.kind())) return shown == stored;
  return shown.revision == stored.revision && shown.definition == stored.definition;
}

bool same_versions(std::span<const ObjectPtr> shown, std::span<const ObjectPtr> stored) {
  return std::ranges::equal(shown, stored, [](const ObjectPtr& one, const ObjectPtr& other) {
    return one && other && same_version(*one, *other);
  });
}

void fold(Contents& contents, const Change& change) {
  if (change.type == ChangeType::Deleted) {
    contents.erase(change.key());
  } else {
    contents[change.key()] = change.object;
  }
}

std::string version_name(const Object& object) {
  return fmt::format("{} at revision {}", to_string(object.key()), number(object.revision));
}

}  // namespace sluice::test
