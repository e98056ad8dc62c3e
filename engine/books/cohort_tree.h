#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "engine/books/objects.h"
#include "engine/books/queue_books.h"

namespace sluice {

// A reason with its message, as a condition carries them.
struct Why {
  Text reason;
  Text message;
};

// Empty if the queue can admit. Requires that its object exists.
std::optional<Why> why_inactive(const ClusterQueueBook& queue, const Objects& objects);
bool selects_namespace(const ClusterQueueBook& queue, const Text& ns, const Objects& objects);
// Whether a cluster queue's spec names that flavor or admission check.
bool refers_to(const ClusterQueueSpec& spec, const Key& key);

struct FlavorOffer {
  Text name;
  const FlavorSpec* spec = nullptr;  // Null if it is missing, which makes the queue inactive.
  std::vector<PairBook*> pairs;      // One for each of the group's resources.
};

struct GroupOffer {
  List<Text> resources;
  std::vector<FlavorOffer> flavors;
};

class CohortTree;

// A cluster queue with all that it refers to looked up.
struct TreeQueue {
  CohortTree* tree = nullptr;
  ClusterQueueBook* book = nullptr;
  const ClusterQueueSpec* spec = nullptr;  // An empty one if the queue is missing.
  QuotaNode* node = nullptr;
  bool active = false;
  bool orders_by_usage = false;  // Admission fair sharing applies.
  std::vector<GroupOffer> groups;
  std::vector<LocalQueueBook*> open_queues;  // Running, and in a selected namespace.

  struct Place {
    std::size_t group = 0;
    std::size_t resource = 0;
  };
  std::optional<Place> place_of(const Text& resource) const;
  // Requires that the queue lists the pairs or has charged them.
  Needs needs_of(const Charge& charge) const;
  bool lists(const Pair& pair) const;
};

// The cluster queues that share quota, ready for decisions. It is derived from the books, kept in
// step with their usage, and thrown away when any object that it was built from changes.
class CohortTree {
 public:
  explicit CohortTree(bool cyclic) : cyclic_(cyclic) {}
  CohortTree(const CohortTree&) = delete;
  CohortTree& operator=(const CohortTree&) = delete;
  ~CohortTree();

  // From the root down, then seal().
  QuotaNode& add_cohort(const Text& name, QuotaNode* parent, const Objects& objects);
  void add_queue(ClusterQueueBook& book, QuotaNode* parent, const Objects& objects);
  void seal(const Objects& objects);

  const QuotaTree& quota() const { return quota_; }
  const std::deque<TreeQueue>& queues() const { return queues_; }
  const TreeQueue& queue_at(const QuotaNode& leaf) const { return *by_node_[leaf.index]; }
  // A queue below a cycle of cohorts is a tree of its own and admits nothing.

  // Differs whenever a judgement could, and from every other tree's.
  std::uint64_t epoch() const { return epoch_; }
  void start_epoch(std::uint64_t epoch) { epoch_ = epoch; }

  // The active queues that were over their nominal quota on any pair at the last refresh, which
  // must not happen under a TemporaryUsage.
  const std::vector<const TreeQueue*>& borrowers() const { return borrowers_; }
  void refresh_borrowers();

 private:
  bool cyclic_;
  QuotaTree quota_;
  std::deque<TreeQueue> queues_;
  std::vector<const TreeQueue*> by_node_;
  std::uint64_t epoch_ = 0;
  std::vector<const TreeQueue*> borrowers_;
  std::uint64_t borrowers_epoch_ = 0;
};

}  // namespace sluice
