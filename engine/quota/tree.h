#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <cstddef>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "engine/model/queue.h"

namespace sluice {

// A sum of amounts. It is wide enough to be exact, so that taking a charge out undoes putting it
// in.
using Load = Int128;

// Quota is kept for each pair of a flavor and a resource.
struct Pair {
  Text flavor;
  Text resource;

  bool operator==(const Pair&) const = default;
  std::strong_ordering operator<=>(const Pair&) const = default;
};

enum class UsageKind : std::uint8_t {
  Charged,    // Every reserved unit, evicted or not. Statuses show this.
  Committed,  // Those and every hold. A reservation must fit in it.
  Planned,    // Without the evicted units, so that nobody evicts for quota that is coming back.
  // Two pictures of the future, which mean something only within a scope of backfill.
  Foreseen,  // Committed, without the fewest units that must end for the planned one to fit.
  AtPlan,    // Without all that have ended by then, and with the planned unit.
};

struct QuotaNode;

// One node's quota and usage of one pair.
struct Cell {
  Pair pair;
  const QuotaNode* node = nullptr;
  Cell* parent = nullptr;    // The same pair's cell in the node's parent.
  std::size_t resource = 0;  // Numbers the tree's resource names,
  std::size_t number = 0;    // and this its pairs: it is the position among the root's cells.
  bool listed = false;       // In the node's own spec.

  Amount nominal = 0;
  Amount borrowing_limit = unlimited;
  std::optional<Amount> lending_limit;
  Amount subtree = 0;     // The nominal quota plus what the children lend.
  Amount guaranteed = 0;  // The part of that which is never lent upward.
  Amount potential = 0;   // What could be used here if the tree were empty.
  std::array<Load, 5> usages{};

  Load usage(UsageKind kind = UsageKind::Planned) const {
    return usages[static_cast<std::size_t>(kind)];
  }
  bool is_over() const { return usage() > subtree; }
  Load unused_guarantee(UsageKind kind = UsageKind::Planned) const {
    return std::max<Load>(0, guaranteed - usage(kind));
  }
};

// A cluster queue or a cohort.
struct QuotaNode {
  Text name;
  std::size_t index = 0;  // In its tree; a parent's is lower than its children's.
  QuotaNode* parent = nullptr;
  std::vector<QuotaNode*> children;
  bool is_queue = false;
  int height = 0;
  double weight = 1;
  std::vector<Cell> cells;    // Sorted by pair. A node has every pair that its children have.
  std::vector<double> pools;  // By resource: all that this cohort could give its children.

  const Cell* find(const Pair& pair) const;
  Cell* find(const Pair& pair);
  const Cell* find(std::size_t pair_number) const;  // Quicker, once the tree is sealed.
  bool is_over_on_any_pair() const;
};

// The arithmetic of one tree of cohorts and cluster queues. Add the nodes from the root down, call
// seal(), and from then on change only usage.
class QuotaTree {
 public:
  QuotaNode& add_cohort(const Text& name, const CohortSpec& spec, QuotaNode* parent);
  // `used` has the pairs that its units are charged for, which it may have stopped listing.
  QuotaNode& add_queue(const Text& name, const ClusterQueueSpec& spec, QuotaNode* parent,
                       std::span<const Pair> used);
  // Lowers the pair's nominal quotas, the largest first, until their sum is at most that.
  void limit_quota(const Pair& pair, Amount most);
  void seal();

  const QuotaNode& root() const { return nodes_.front(); }
  const std::deque<QuotaNode>& nodes() const { return nodes_; }

 private:
  QuotaNode& add(const Text& name, const List<ResourceGroup>& groups,
                 const Box<FairSharing>& sharing, QuotaNode* parent);
  void sum_pools();

  std::deque<QuotaNode> nodes_;
};

// Changes a cluster queue's usage, and its ancestors' by what is not covered by guarantees.
void add_usage(Cell& cell, UsageKind kind, Load change);

// How much more could be used here. Negative when limits were lowered under running units.
Load available(const Cell& cell, UsageKind kind);
// The same if the subtree of `scope`, which has the cell, had that kind of usage, or else none,
// and the rest of the tree its planned usage.
Load available_if(const Cell& cell, const QuotaNode& scope, std::optional<UsageKind> kind);
// What a reservation could take now.
inline Amount unused_quota(const Cell& cell) {
  return saturate(std::max<Load>(0, available(cell, UsageKind::Committed)));
}
inline bool fits(const Cell& cell, Amount amount, UsageKind kind) {
  return amount == 0 || amount <= available(cell, kind);
}

struct Borrowing {
  int level = 0;  // The height of the lowest node whose own quota has room; 0 is no borrowing.
  bool contained = false;  // That node exists and is not the root.
};
Borrowing borrowing_for(const Cell& cell, Amount amount);

// What the subtree of `node`, at or above the cell's own, could give the cell without borrowing.
// Negative if the node is over its quota.
Load room_within(const Cell& cell, const QuotaNode& node);

bool is_within(const QuotaNode& node, const QuotaNode& subtree);

// The child of the lowest common ancestor that is or leads to `node`. Requires two different
// leaves.
const QuotaNode& branch_towards(const QuotaNode& node, const QuotaNode& other);

struct Need {
  Cell* cell = nullptr;
  Amount amount = 0;
};
using Needs = absl::InlinedVector<Need, 4>;  // One entry for each cell.

Amount amount_of(const Needs& needs, const Cell* cell);
void add_need(Needs& needs, Cell* cell, Amount amount);
bool fits(const Needs& needs, UsageKind kind);
void add_usage(const Needs& needs, UsageKind kind, int sign);

// Changes to usage that are taken back when it goes out of scope.
class TemporaryUsage {
 public:
  TemporaryUsage() = default;
  TemporaryUsage(const TemporaryUsage&) = delete;
  TemporaryUsage& operator=(const TemporaryUsage&) = delete;
  ~TemporaryUsage();

  void add(const Needs& needs, UsageKind kind = UsageKind::Planned) { change(needs, kind, 1); }
  void remove(const Needs& needs, UsageKind kind = UsageKind::Planned) { change(needs, kind, -1); }

 private:
  struct Step {
    Cell* cell;
    Amount change;
    UsageKind kind;
  };

  void change(const Needs& needs, UsageKind kind, int sign);

  absl::InlinedVector<Step, 8> steps_;
};

}  // namespace sluice
