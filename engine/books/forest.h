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
  explicit Forest(const Objects& objects) : objects_(objects), context_{objects} {}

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

  // A tree is named by its root: a cohort, or else its only cluster queue.
  Key root_of(const ClusterQueueBook& book) const;
  // The results of these three last until the next change of any object.
  const TreeQueue& in_tree(ClusterQueueBook& book);
  CohortTree* find_tree(const Key& root);  // Null if that is no root, or has no queue below it.
  const QuotaNode* cohort_node(const Text& name);  // Null likewise, and in a cycle.
  void drop_tree_of(const ClusterQueueBook& book);

  WorkMeter& meter() const { return context_.meter; }

  // Whether the change of an object other than a unit matters to any tree.
  static bool reconfigures(const Object* before, const Object* after);
  // The trees that such a change alters, perhaps with repeats.
  std::vector<Key> roots_affected(const Object* before, const Object* after);
  // The cluster queues that are, or name, that object. A namespace is named through local queues.
  std::vector<ClusterQueueBook*> queues_using(const Object* before, const Object* after);
  // Whether it moves a cluster queue or a cohort to another parent.
  static bool regroups(const Object* before, const Object* after);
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
  std::optional<Text> root_above(const Text& cohort, const Text& not_through = {}) const;
  void add_connected(const Text& cohort, std::vector<Key>& queues) const;
  CohortTree* build_tree(const Key& root);
  void grow(CohortTree& tree, const Text& root);

  const Objects& objects_;
  mutable TreeContext context_;
  std::map<Text, ClusterQueueBook> cluster_queues_;
  std::map<Key, LocalQueueBook> local_queues_;
  // One change asks for its two queues a dozen times.
  mutable const ClusterQueueBook* last_cluster_queue_ = nullptr;
  mutable const LocalQueueBook* last_local_queue_ = nullptr;
  std::map<Text, Children> children_;
  std::map<Key, std::unique_ptr<CohortTree>> trees_;  // By root.
};

}  // namespace sluice
