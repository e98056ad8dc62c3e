#pragma once

#include <absl/container/btree_map.h>

#include <memory>
#include <vector>

#include "engine/books/demand.h"
#include "engine/books/size_tree.h"

namespace sluice {

// Waiting units that differ in sizes only: their pod sets name the same resources and may run on
// the same nodes. An entry's sizes are those of each pod set's resources in turn.
struct Shape {
  struct Part {
    Box<Placement> placement;
    std::vector<Text> resources;
  };

  std::vector<Part> parts;  // Empty in the shape that takes whatever has none of its own.
  SizeTree units;
};

// The ready units of one local queue. It knows nothing of the cluster queue, so no change to
// queues or quota has to rebuild it.
class Backlog {
 public:
  struct Entry {
    const Object* unit = nullptr;
    Shape* shape = nullptr;  // Null for a unit that searches leave out: a holder, or a misfit.
  };
  using Entries = absl::btree_map<QueueOrder, Entry>;

  void add(const Object& unit, const ResourceSettings& settings);
  void remove(const Object& unit);
  // Swaps in the unit's new version and returns true, if the two would be filed alike.
  bool replace(const Object& before, const Object& after);
  // After a change of the settings.
  void refile(const ResourceSettings& settings);

  const Entries& entries() const { return entries_; }
  std::size_t count_before(QueueOrder order) const;
  const std::vector<std::unique_ptr<Shape>>& shapes() const { return shapes_; }

 private:
  Shape* file(const Object& unit, const ResourceSettings& settings);
  Shape& shape_for(const Demand& demand);

  Entries entries_;
  std::vector<std::unique_ptr<Shape>> shapes_;
  SizeTree unsearched_;  // Without sizes: they are only counted.
};

}  // namespace sluice
