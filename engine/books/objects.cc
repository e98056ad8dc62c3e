#include "engine/books/objects.h"

namespace sluice {

ObjectPtr Objects::exchange(const Key& key, ObjectPtr object) {
  if (key.kind == Kind::Settings) {
    settings_ = object ? object->spec_as<Box<Settings>>() : Settings{};
  }
  last_stored_ = object;
  Map& map = kinds_[static_cast<std::size_t>(key.kind)];
  const auto place = map.try_emplace({key.ns, key.name}).first;
  ObjectPtr previous = std::exchange(place->second, std::move(object));
  if (!place->second) map.erase(place);
  return previous;
}

const ObjectPtr& Objects::find(const Key& key) const {
  static const ObjectPtr none;
  if (last_stored_ && last_stored_->key() == key) return last_stored_;
  const auto found = of(key.kind).find({key.ns, key.name});
  return found == of(key.kind).end() ? none : found->second;
}

const Object* Objects::first_from(const Key& from) const {
  const auto found = of(from.kind).lower_bound({from.ns, from.name});
  return found == of(from.kind).end() ? nullptr : found->second.get();
}

void Objects::scan(const Key& from, const std::function<bool(const ObjectPtr&)>& visit) const {
  const Map& map = of(from.kind);
  auto at = map.lower_bound({from.ns, from.name});
  while (at != map.end() && visit(at->second)) ++at;
}

std::size_t Objects::count() const {
  std::size_t total = 0;
  for (const Map& map : kinds_) total += map.size();
  return total;
}

}  // namespace sluice
