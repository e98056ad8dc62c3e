#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <array>
#include <optional>
#include <vector>

#include "engine/books/victim_index.h"
#include "engine/quota/share.h"

namespace sluice {

struct TreeQueue;

// Where in a cohort tree a preemptor finds victims, so that it need not look at every queue.
class VictimQueues {
 public:
  enum class Sort : std::uint8_t { Holds, Units, EvictedUnits };
  // By the queue's first victim, and then by its node.
  using Queues = absl::btree_map<std::pair<VictimOrder, std::size_t>, const TreeQueue*>;

  // A child that borrows, in the order in which fair sharing takes from a cohort's children.
  struct Borrower {
    Load negated_share = 0;
    bool is_queue = false;
    bool has_no_hold = false;  // With the next: none of a queue's candidates is earlier.
    VictimOrder first;
    std::size_t node = 0;
    auto operator<=>(const Borrower&) const = default;
  };
  using Borrowers = absl::btree_set<Borrower>;

  VictimQueues(const QuotaTree& quota, bool with_shares);

  // Follows a change of the queue's units. No TemporaryUsage may be in effect.
  void update(const TreeQueue& queue);

  // The active queues that have such victims on the cell's pair. For holds and running units, only
  // those that borrow on some pair.
  const Queues& of(const Cell& cell, Sort sort) const {
    return by_pair_[cell.number][static_cast<std::size_t>(sort)];
  }

  // These two require shares.
  const Borrowers& borrowers_in(const QuotaNode& cohort) const {
    return nodes_[cohort.index].borrowers;
  }
  // A preemptor whose side has a share of a higher ordinal can take from none of those.
  Load share_to_match(const QuotaNode& cohort) const;

 private:
  static constexpr std::size_t sort_count = 3;

  struct Node {
    std::vector<std::array<std::optional<VictimOrder>, sort_count>> firsts;  // For each cell.
    std::optional<Borrower> as_borrower;
    Load share_to_match = 0;
    Borrowers borrowers;
    absl::btree_multiset<Load> shares_to_match;
  };

  void withdraw(const QuotaNode& node);
  void enter(const QuotaNode& node, const Borrower& borrower, Load share_to_match);
  void update_shares(const TreeQueue& queue, std::optional<Borrower> own);

  bool with_shares_;
  std::vector<std::array<Queues, sort_count>> by_pair_;
  std::vector<Node> nodes_;
};

}  // namespace sluice
