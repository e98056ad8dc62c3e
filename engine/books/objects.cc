#include "engine/books/objects.h"

namespace sluice {

ObjectPtr Objects::exchange(const Key& key, ObjectPtr object) {
  if (key.kind == Kind::Settings) {
    settings_ = object ? object->spec_as<Box<Settings>>() : Settings{};
  }
  const auto kind = static_cast<std::size_t>(key.kind);
  const Map::const_iterator near = place_of(key);
  Search& search = *last_searches_[kind];
  const auto place = kinds_[kind].try_emplace(near, search.name);
  ObjectPtr previous = std::exchange(place->second, std::move(object));
  search.place = place->second ? place : kinds_[kind].erase(place);
  return previous;
}

Objects::Map::const_iterator Objects::place_of(const Key& key) const {
  std::optional<Search>& last = last_searches_[static_cast<std::size_t>(key.kind)];
  if (!last || last->name.second != key.name || last->name.first != key.ns) {
    last = Search{.name = {key.ns, key.name}};
    // A start files every object in order, and names that count upward are common.
    const Map& map = of(key.kind);
    const bool is_last = map.empty() || map.rbegin()->first < last->name;
    last->place = is_last ? map.end() : map.lower_bound(last->name);
  }
  return last->place;
}

const ObjectPtr& Objects::find(const Key& key) const {
  static const ObjectPtr none;
  const auto place = place_of(key);
  const bool is_there = place != of(key.kind).end() && place->first.second == key.name &&
                        place->first.first == key.ns;
  return is_there ? place->second : none;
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
