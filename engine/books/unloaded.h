#pragma once

#include <absl/container/btree_map.h>

#include <cstdint>
#include <functional>

#include "engine/model/key.h"

namespace sluice {

// All that the engine knows of the finished units that it does not hold.
class Unloaded {
 public:
  // Whether the store may have a finished unit of that name. It must not block.
  using Filter = std::function<bool(const Key&)>;
  void set_filter(Filter filter) { filter_ = std::move(filter); }

  void add(const Text& ns, std::int64_t count) {
    total_ += count;
    if ((by_namespace_[ns] += count) == 0) by_namespace_.erase(ns);
  }

  std::size_t count() const { return total_; }
  bool has_any_in(const Text& ns) const { return by_namespace_.contains(ns); }
  // False only if it has none of that key.
  bool may_have(const Key& key) const {
    return key.kind == Kind::Unit && has_any_in(key.ns) && (!filter_ || filter_(key));
  }

 private:
  Filter filter_;
  absl::btree_map<Text, std::int64_t> by_namespace_;
  std::int64_t total_ = 0;
};

}  // namespace sluice
