#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/books/budget.h"
#include "engine/books/unit_state.h"

namespace sluice {

struct SizeClass;

// Size classes in the order of their first units, for finding the first that can act without
// looking at each.
//
// It is a treap in which every node knows the least sizes and the first place in line below it. If
// a unit that small and that early could not act, the search passes over the whole subtree. With
// one resource that makes it logarithmic. With several it may not be, so a search can stop when its
// budget is spent, and what it has ruled out stays ruled out until the version changes.
class SizeTree {
 public:
  // Stands for the units of at least these sizes and this time, at or behind this place in line.
  struct Bound {
    QueueOrder order;
    std::span<const Amount> sizes;  // Equally many in all bounds of a tree.
    Duration time{};                // As they declare it. Zero without backfill.
  };

  struct Query {
    std::uint64_t version = 0;  // The two tests must answer alike while it stays the same.
    absl::FunctionRef<bool(const Bound&)> might_act;  // False only if none of those units can.
    absl::FunctionRef<bool(const SizeClass*)> stops_at;
  };

  // For units that are not tried in the order of their classes' first ones. It remembers apart.
  struct BestQuery {
    std::uint64_t version = 0;
    bool is_shortest_first = false;
    absl::FunctionRef<bool(const Bound&)> might_act;
    absl::FunctionRef<bool(TryOrder)> would_win;  // Against the best so far.
    // Notes the class's unit that can act, if that would win. False if none can act at all.
    absl::FunctionRef<bool(const SizeClass*)> try_class;
  };

  struct Finding {
    SizeClass* found = nullptr;
    bool unfinished = false;  // The budget ran out first.
  };

  SizeTree();
  SizeTree(const SizeTree&) = delete;
  SizeTree& operator=(const SizeTree&) = delete;
  ~SizeTree();

  bool empty() const { return root_ == nullptr; }
  bool is_ruled_out(std::uint64_t version) const;  // So that first() would find nothing.
  // These two require a class.
  Bound bound() const;
  const SizeClass& front() const;

  void insert(const Bound& bound, SizeClass& size_class);  // The sizes are copied.
  void erase(QueueOrder order);

  Finding first(const Query& query, WorkMeter& meter, const Budget& budget);
  // Tries every class that might have the best unit. False if the budget runs out first.
  bool best(const BestQuery& query, WorkMeter& meter, const Budget& budget);

  // At most `count_max` bounds, in order, that together stand for every class. They are the classes
  // that no earlier one undercuts in all sizes, as far as a short look finds those.
  std::vector<Bound> frontier(std::size_t count_max, WorkMeter& meter) const;

 private:
  struct Node;
  class Search;
  class BestSearch;
  class FrontierWalk;

  std::unique_ptr<Node> root_;
};

}  // namespace sluice
