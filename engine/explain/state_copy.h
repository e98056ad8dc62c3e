#pragma once

#include <map>
#include <span>
#include <vector>

#include "engine/books/books.h"
#include "engine/explain/inquiry.h"
#include "engine/lifecycle/options.h"

namespace sluice::explain {

// The first engine, as it stands.
struct Live {
  Books& books;
  Revision head{};
  EngineOptions options;
  bool is_at_rest = false;  // Every change has had all its consequences.
};

// What a copy leaves out of a local queue's line: enough to tell when that could matter.
struct Tail {
  struct Part {
    std::vector<ShapePart> shape;
    std::vector<Amount> least;  // No unit is smaller,
    Duration least_time{};      // or shorter.
  };

  QueueOrder first;
  std::size_t count = 0;
  std::vector<Part> parts;
};

// The objects that some cohort trees' decisions depend on. It points into no books.
struct StateCopy {
  std::vector<ObjectPtr> objects;
  std::map<Key, Tail> tails;     // By local queue.
  std::size_t stored_count = 0;  // Books::live_count(), copied or not.
  Revision head{};
  EngineOptions options;
  bool is_at_rest = false;
  bool lacks_dependents = false;  // Some unit waits for others, perhaps in another tree.
};

// Of every tree that these objects belong to or would join, and with their stored versions.
// TooLarge if that is more than the effort allows.
Result<StateCopy> copy_state(const Live& live, std::span<const Object> subjects,
                             const Effort& effort);

}  // namespace sluice::explain
