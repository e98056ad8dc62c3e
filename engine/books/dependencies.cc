#include "engine/books/dependencies.h"

#include "engine/books/unit_state.h"

namespace sluice {
namespace {

std::string_view bits_awaited_by(const Object* unit) {
  if (unit == nullptr || !awaits_dependencies(*unit) || is_finished(*unit)) return {};
  return status_of(*unit).progress->awaited;
}

}  // namespace

std::vector<std::size_t> Dependencies::awaited_only_by(const Object* unit, const Object* other) {
  const std::string_view awaited = bits_awaited_by(unit);
  if (awaited.empty()) return {};
  const bool is_same =
      other != nullptr && other->metadata().created_at == unit->metadata().created_at;
  return awaited_places(awaited, is_same ? bits_awaited_by(other) : "");
}

void Dependencies::update(const Key& key, const Object* before, const Object* after,
                          WorkMeter& meter) {
  for (const std::size_t place : awaited_only_by(before, after)) {
    const Name name{key.ns, spec_of(*before).start->after[place]};
    waits_.erase({name, arrival_of(*before)});
    review(name);
    meter.add(Work::Step);
  }
  for (const std::size_t place : awaited_only_by(after, before)) {
    const Name name{key.ns, spec_of(*after).start->after[place]};
    waits_[{name, arrival_of(*after)}] = {key.name, place};
    review(name);
    meter.add(Work::Step);
  }
  if (!waits_.empty()) review({key.ns, key.name});
}

bool Dependencies::is_awaited(const Key& unit) const {
  return first_wait_for({unit.ns, unit.name}) != waits_.end();
}

Dependencies::Wait Dependencies::first_decided() const {
  const Name& name = *decided_.begin();
  const auto wait = first_wait_for(name);
  return {{Kind::Unit, name.first, wait->second.name}, wait->second.place, dependency_of(wait)};
}

std::vector<Key> Dependencies::decided() const {
  std::vector<Key> keys;
  keys.reserve(decided_.size());
  for (const auto& [ns, name] : decided_) keys.push_back({Kind::Unit, ns, name});
  return keys;
}

Dependencies::Waits::const_iterator Dependencies::first_wait_for(const Name& name) const {
  const auto first = waits_.lower_bound({name, Revision{}});
  return first != waits_.end() && first->first.first == name ? first : waits_.end();
}

// A unit that is younger than its dependent has only taken the name.
ObjectPtr Dependencies::dependency_of(Waits::const_iterator wait) const {
  const auto& [name, dependent_arrival] = wait->first;
  const ObjectPtr& found = objects_.find({Kind::Unit, name.first, name.second});
  return found && arrival_of(*found) < dependent_arrival ? found : nullptr;
}

void Dependencies::review(const Name& name) {
  if (const auto wait = first_wait_for(name); wait != waits_.end()) {
    if (const ObjectPtr dependency = dependency_of(wait); !dependency || is_finished(*dependency)) {
      decided_.insert(name);
      return;
    }
  }
  decided_.erase(name);
}

}  // namespace sluice
