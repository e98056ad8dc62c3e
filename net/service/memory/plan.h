#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "engine/model/change.h"

namespace sluice::service {

// How a limit on the process's memory is divided between objects and buffers. In bytes.
struct MemoryPlan {
  std::size_t limit = std::numeric_limits<std::size_t>::max();

  // What objects may take, as memory_of() counts.
  std::size_t objects_max() const;
  // With more than this, nothing may grow but by what it takes to end work.
  std::size_t objects_critical() const { return objects_max() + objects_max() / 8; }
  // With no more than this a store is loaded, whatever else is measured.
  std::size_t objects_loadable() const { return objects_max() + objects_max() / 4; }

  // With more than these resident, a server takes nothing new, or gives up its start.
  std::size_t resident_max() const { return limit - limit / 8; }
  std::size_t resident_at_start_max() const;

  // These shrink with the limit. `full` is the size with 4 GiB or more.
  std::size_t commit_backlog() const;
  std::size_t unfolded() const;
  std::size_t watch_tail() const;
  std::size_t large_field_cache() const;
  std::size_t write_buffer(std::size_t full) const;
  std::size_t unsent(std::size_t full) const;
  std::size_t receiving(std::size_t full) const;
};

// The least limit whose objects_max() holds that much, in whole MiB.
std::size_t limit_for_objects(std::size_t bytes);

// What an object takes for as long as it stays as it is: nothing for a finished unit, and nothing
// for large fields. Parts that it shares with others count in full, since
// the next start may not find them equal again.
std::size_t memory_of(const Object& object);
// Null stands for no object.
std::int64_t memory_growth(const Object* before, const Object* after);

}  // namespace sluice::service
