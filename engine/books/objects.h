#pragma once

#include <absl/container/btree_map.h>

#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "engine/model/object.h"

namespace sluice {

// The current version of every object, in key order.
class Objects {
 public:
  // Stores `object` under `key`, or removes the key if it is null. Returns what was there.
  ObjectPtr exchange(const Key& key, ObjectPtr object);

  // Null if there is none. The reference lasts until the next exchange.
  const ObjectPtr& find(const Key& key) const;
  const ObjectPtr& find(Kind kind, const Text& name) const { return find({kind, {}, name}); }
  // The first object of `from.kind` at or after `from`, or null.
  const Object* first_from(const Key& from) const;
  void scan(const Key& from, const std::function<bool(const ObjectPtr&)>& visit) const;

  std::size_t count(Kind kind) const { return of(kind).size(); }
  std::size_t count() const;
  const Settings& settings() const { return *settings_; }

 private:
  using Name = std::pair<Text, Text>;
  using Map = absl::btree_map<Name, ObjectPtr>;

  const Map& of(Kind kind) const { return kinds_[static_cast<std::size_t>(kind)]; }

  // Where the key is or would go. It is remembered for each kind, since a request looks its unit
  // up several times as it passes through the engine.
  Map::const_iterator place_of(const Key& key) const;

  std::array<Map, kind_count> kinds_;
  Box<Settings> settings_ = Settings{};
  struct Search {
    Name name;
    Map::const_iterator place;
  };
  mutable std::array<std::optional<Search>, kind_count> last_searches_;
};

}  // namespace sluice
