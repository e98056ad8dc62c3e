#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "engine/books/budget.h"
#include "engine/books/unit_state.h"

namespace sluice {

// Waiting units in queue order, for finding the first that can act without looking at each.
//
// It is a treap in which every node knows the least sizes and the first place in line below it. If
// a unit that small and that urgent could not act, the search passes over the whole subtree. With
// one resource that makes it logarithmic. With several it may not be, so a search can stop when its
// budget is spent, and what it has ruled out stays ruled out until the epoch changes.
class SizeTree {
 public:
  struct Entry {
    QueueOrder order;
    std::span<const Amount> sizes;  // Lower bounds; as many for each entry of a tree.
    bool exact = false;  // The sizes and the priority are all that its judgement depends on.
  };

  class Probe {
   public:
    virtual ~Probe() = default;
    // False only if no unit of at least these sizes can act, at or behind `order`.
    virtual bool might_act(std::span<const Amount> sizes, QueueOrder order) = 0;
    virtual bool acts(QueueOrder order) = 0;
    // Whether exact entries of equal sizes and priority get the same answer from acts().
    virtual bool ignores_arrival() const = 0;
  };

  struct Finding {
    std::optional<QueueOrder> order;
    bool unfinished = false;  // The budget ran out first.
  };

  SizeTree();
  SizeTree(const SizeTree&) = delete;
  SizeTree& operator=(const SizeTree&) = delete;
  ~SizeTree();

  bool empty() const { return root_ == nullptr; }
  bool is_ruled_out(std::uint64_t epoch) const;  // All of it, so that first() would find nothing.
  std::size_t size() const;
  std::size_t count_before(QueueOrder order) const;
  std::span<const Amount> least() const;  // Of each size, over all entries. Requires one.
  void insert(const Entry& entry);
  void erase(QueueOrder order);

  // Requires that the probe's answers are the same whenever `epoch` is. Only fruitless work is
  // charged to the budget, and it is never repeated, so a search that is resumed always ends.
  Finding first(Probe& probe, std::uint64_t epoch, Budget& budget);

  // False only if no entry passes the test, but for those that are ruled out. It gives up after a
  // few. Requires that what passes would also pass with smaller sizes and an earlier place.
  using Test = absl::FunctionRef<bool(std::span<const Amount> sizes, QueueOrder order)>;
  bool might_have(Test test, std::uint64_t epoch) const;

 private:
  struct Node;
  class Search;

  std::unique_ptr<Node> root_;
};

}  // namespace sluice
