#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/books/cohort_tree.h"

namespace sluice {

// The queues' books, how they hang together, and the trees built from them on demand.
class Forest {
 public:
  explicit Forest(const Objects& objects) : objects_(objects) {}

  // Follows a change, already made in the objects, of anything but a unit. Either may be null.
  void update(const ObjectPtr& before, const ObjectPtr& after);

  // These make a book if there is none; tidy() forgets it once nothing refers to it.
  ClusterQueueBook& cluster_queue(const Text& name);
  LocalQueueBook& local_queue(const Key& key);
  void tidy(ClusterQueueBook& book);
  void tidy(LocalQueueBook& book);

  ClusterQueueBook* find_cluster_queue(const Text& name);
  const ClusterQueueBook* find_cluster_queue(const Text& name) const;
  LocalQueueBook* find_local_queue(const Key& key);
  const LocalQueueBook* find_local_queue(const Key& key) const;
  const std::map<Text, ClusterQueueBook>& cluster_queues() const { return cluster_queues_; }
  const std::map<Key, LocalQueueBook>& local_queues() const { return local_queues_; }

  // The result lasts until the next change of any object.
  const TreeQueue& in_tree(ClusterQueueBook& book);
  // Null if the cohort is part of a cycle or has no cluster queue below it.
  const QuotaNode* cohort_node(const Text& name);
  void drop_tree_of(ClusterQueueBook& book);
  // Something other than the queue's configuration has changed what a judgement could be.
  void start_epoch(ClusterQueueBook& book);

  // Whether the change of an object other than a unit matters to any tree.
  static bool reconfigures(const Object* before, const Object* after);
  // The cluster queues whose tree such a change alters.
  std::vector<ClusterQueueBook*> queues_affected(const Object* before, const Object* after);
  std::vector<LocalQueueBook*> local_queues_in(const Text& ns);
  bool is_named_by_a_queue(const Key& flavor_or_check) const;

 private:
  struct Children {
    std::set<Text> queues;
    std::set<Text> cohorts;
  };

  void relink(const Object* before, const Object* after);
  void update_cluster_queue(const Text& name, const ObjectPtr& after);
  void update_local_queue(const Key& key, const ObjectPtr& after);
  Text parent_of(const Text& cohort) const;
  std::optional<Text> root_of(const Text& cohort) const;
  void add_connected(const Text& cohort, std::vector<ClusterQueueBook*>& found);
  void build_tree_of(ClusterQueueBook& book);
  void grow(CohortTree& tree, const Text& root);

  const Objects& objects_;
  std::map<Text, ClusterQueueBook> cluster_queues_;
  std::map<Key, LocalQueueBook> local_queues_;
  // One change asks for its two queues a dozen times.
  mutable const ClusterQueueBook* last_cluster_queue_ = nullptr;
  mutable const LocalQueueBook* last_local_queue_ = nullptr;
  std::map<Text, Children> children_;
  std::map<const CohortTree*, std::unique_ptr<CohortTree>> trees_;  // Never iterated.
  std::uint64_t epochs_ = 0;
};

}  // namespace sluice
