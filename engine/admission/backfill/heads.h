#pragma once

#include <map>
#include <optional>
#include <vector>

#include "engine/books/books.h"

namespace sluice {

// Finds the head of a scope of backfill: the first waiting unit that would fit if nothing ran
// there. Each queue has one by its own line, and among those priority and arrival decide.
class Heads {
 public:
  struct Head {
    const TreeQueue* queue = nullptr;
    const WaitingUnit* waiting = nullptr;  // Null if there is none.
  };

  Heads(CohortTree& tree, BackfillScope& scope) : tree_(tree), scope_(scope) {}

  // Empty if the budget runs out first. Asking again goes on from there.
  std::optional<Head> first(const Books& books, const Budget& budget);

 private:
  struct Line {
    std::optional<QueueOrder> earliest;  // Its head is not before this.
    const WaitingUnit* head = nullptr;
    std::uint64_t version = 0;  // For which that is known.
  };

  void follow_outside();
  bool list(const Books& books, const TreeQueue& queue, const Budget& budget);
  bool search(const Books& books, const TreeQueue& queue, Line& line, const Budget& budget) const;

  CohortTree& tree_;
  BackfillScope& scope_;
  std::vector<Load> room_;     // What the rest of the tree leaves the scope of each pair.
  std::uint64_t version_ = 0;  // It changes with that.
  std::vector<const TreeQueue*> to_list_;
  std::map<std::size_t, Line> lines_;  // By node.
  absl::btree_set<std::pair<QueueOrder, std::size_t>> by_earliest_;
};

}  // namespace sluice
