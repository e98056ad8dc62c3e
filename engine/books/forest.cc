#include "engine/books/forest.h"

#include <algorithm>

#include "engine/model/annotations.h"

namespace sluice {
namespace {

// The cohort that a cluster queue or a cohort hangs from; empty for none and for other kinds.
Text cohort_above(const Object* object) {
  if (object == nullptr) return {};
  if (object->kind() == Kind::ClusterQueue) return object->spec_as<ClusterQueueSpec>().cohort_name;
  return object->kind() == Kind::Cohort ? object->spec_as<CohortSpec>().parent_name : Text();
}

std::optional<Duration> duration_annotation(const Labels& annotations, std::string_view name) {
  const Text* text = find_label(annotations, name);
  return text != nullptr ? parse_duration(*text) : std::nullopt;
}

Amounts amounts_annotation(const Labels& annotations, std::string_view name) {
  const Text* text = find_label(annotations, name);
  return text != nullptr ? parse_amounts(*text).value_or(Amounts()) : Amounts();
}

void set_owner_rules(ClusterQueueBook& book, OwnerRules rules) {
  if (rules == book.owners.rules) return;
  book.owners = {};
  book.owners.rules = std::move(rules);
  for (const auto& [order, unit] : book.reserved) {
    book.owners.count(*unit, *status_of(*unit).admission, 1);
  }
  for (const auto& [taken_at, unit] : book.holds) {
    book.owners.count(*unit, status_of(*unit).hold->admission, 1);
  }
}

void tell_tree(const ClusterQueueBook* queue, LocalQueueBook& local) {
  if (queue == nullptr || queue->in_tree == nullptr) return;
  queue->in_tree->tree->note_local_queue(*queue->in_tree, local);
}

}  // namespace

bool Forest::reconfigures(const Object* before, const Object* after) {
  const Kind kind = (after != nullptr ? after : before)->kind();
  if (traits_of(kind).engine_use != EngineUse::Quota) return false;
  // Trees point into definitions, so an equal copy counts as a change too.
  if (before == nullptr || after == nullptr) return true;
  if (before->definition.get() != after->definition.get()) return true;
  return kind == Kind::AdmissionCheck && is_true(conditions_of(*before), condition::active) !=
                                             is_true(conditions_of(*after), condition::active);
}

bool Forest::regroups(const Object* before, const Object* after) {
  return before != nullptr && cohort_above(before) != cohort_above(after);
}

void Forest::update(const ObjectPtr& before, const ObjectPtr& after) {
  const Key& key = (after ? after : before)->key();
  if (key.kind == Kind::LocalQueue) return update_local_queue(key, after);
  if (key.kind == Kind::Namespace) {
    for (LocalQueueBook* local : local_queues_in(key.name)) tell_tree(local->cluster_queue, *local);
  } else if (reconfigures(before.get(), after.get())) {
    relink(before.get(), after.get());
    if (key.kind == Kind::ClusterQueue) drop_tree_of(cluster_queue(key.name));
    for (const Key& root : roots_affected(before.get(), after.get())) trees_.erase(root);
  }
  if (key.kind == Kind::ClusterQueue) update_cluster_queue(key.name, after);
}

void Forest::relink(const Object* before, const Object* after) {
  const Key& key = (after != nullptr ? after : before)->key();
  const auto members = key.kind == Kind::Cohort ? &Children::cohorts : &Children::queues;
  if (const Text left = cohort_above(before); !left.empty()) {
    Children& children = children_[left];
    (children.*members).erase(key.name);
    if (children.queues.empty() && children.cohorts.empty()) children_.erase(left);
  }
  if (const Text joined = cohort_above(after); !joined.empty()) {
    (children_[joined].*members).insert(key.name);
  }
}

void Forest::update_cluster_queue(const Text& name, const ObjectPtr& after) {
  ClusterQueueBook& book = cluster_queue(name);
  book.object = after;
  const Labels annotations = after ? after->metadata().annotations : Labels();
  const Text* admission = find_label(annotations, annotation::admission);
  book.external = admission != nullptr && *admission == annotation::admission_external;
  book.release_deadline = duration_annotation(annotations, annotation::release_deadline);
  book.minimum_run_time = duration_annotation(annotations, annotation::minimum_run_time);
  book.max_grace = duration_annotation(annotations, annotation::max_grace);
  book.default_time_limit = duration_annotation(annotations, annotation::default_time_limit);
  set_owner_rules(book, {duration_annotation(annotations, annotation::owner_turns),
                         amounts_annotation(annotations, annotation::owner_cap)});
  // Its status orders the owners.
  if (book.in_tree != nullptr && book.owners.rules.half_life) {
    book.in_tree->tree->note_waiting_units(*book.in_tree);
  }
  tidy(book);
}

void Forest::update_local_queue(const Key& key, const ObjectPtr& after) {
  LocalQueueBook& book = local_queue(key);
  ClusterQueueBook* left = book.cluster_queue;
  const bool is_redefined = reconfigures(book.object.get(), after.get());
  book.object = after;
  if (!is_redefined) {
    if (const TreeQueue* queue = left->in_tree) queue->tree->note_consumption(*queue);
    return;
  }
  book.cluster_queue = after ? &cluster_queue(book.spec().cluster_queue) : nullptr;
  if (left != nullptr && left != book.cluster_queue) {
    left->local_queues.erase(key);
    tell_tree(left, book);
    book.is_open = false;
    book.ready.set_index(nullptr);
    tidy(*left);
  }
  if (book.cluster_queue != nullptr) book.cluster_queue->local_queues[key] = &book;
  tell_tree(book.cluster_queue, book);
  tidy(book);
}

ClusterQueueBook& Forest::cluster_queue(const Text& name) {
  if (ClusterQueueBook* known = find_cluster_queue(name)) return *known;
  ClusterQueueBook& book = cluster_queues_[name];
  book.name = name;
  return book;
}

LocalQueueBook& Forest::local_queue(const Key& key) {
  if (LocalQueueBook* known = find_local_queue(key)) return *known;
  LocalQueueBook& book = local_queues_[key];
  book.key = key;
  return book;
}

void Forest::tidy(ClusterQueueBook& book) {
  if (book.object || !book.local_queues.empty() || !book.reserved.empty() || !book.holds.empty()) {
    return;
  }
  drop_tree_of(book);
  last_cluster_queue_ = nullptr;
  cluster_queues_.erase(Text(book.name));
}

void Forest::tidy(LocalQueueBook& book) {
  if (book.object || !book.ready.units().empty() || !book.others.empty()) return;
  last_local_queue_ = nullptr;
  local_queues_.erase(Key(book.key));
}

const ClusterQueueBook* Forest::find_cluster_queue(const Text& name) const {
  if (last_cluster_queue_ == nullptr || last_cluster_queue_->name != name) {
    const auto found = cluster_queues_.find(name);
    last_cluster_queue_ = found == cluster_queues_.end() ? nullptr : &found->second;
  }
  return last_cluster_queue_;
}

ClusterQueueBook* Forest::find_cluster_queue(const Text& name) {
  return const_cast<ClusterQueueBook*>(std::as_const(*this).find_cluster_queue(name));
}

const LocalQueueBook* Forest::find_local_queue(const Key& key) const {
  if (last_local_queue_ == nullptr || last_local_queue_->key != key) {
    const auto found = local_queues_.find(key);
    last_local_queue_ = found == local_queues_.end() ? nullptr : &found->second;
  }
  return last_local_queue_;
}

LocalQueueBook* Forest::find_local_queue(const Key& key) {
  return const_cast<LocalQueueBook*>(std::as_const(*this).find_local_queue(key));
}

Text Forest::parent_of(const Text& cohort) const {
  return cohort_above(objects_.find(Kind::Cohort, cohort).get());
}

// Empty below a cycle, and if the way up passes `not_through`.
std::optional<Text> Forest::root_above(const Text& cohort, const Text& not_through) const {
  Text at = cohort;
  for (std::size_t steps = 0; steps <= objects_.count(Kind::Cohort) && at != not_through; ++steps) {
    Text parent = parent_of(at);
    if (parent.empty()) return at;
    at = std::move(parent);
  }
  return std::nullopt;
}

Key Forest::root_of(const ClusterQueueBook& book) const {
  if (book.in_tree != nullptr) return book.in_tree->tree->root();
  const std::optional<Text> root = root_above(cohort_above(book.object.get()));
  return root ? Key{Kind::Cohort, {}, *root} : book.key();
}

void Forest::grow(CohortTree& tree, const Text& root) {
  std::vector<QuotaNode*> open{&tree.add_cohort(root, nullptr)};
  while (!open.empty()) {
    QuotaNode* node = open.back();
    open.pop_back();
    const auto children = children_.find(node->name);
    if (children == children_.end()) continue;
    for (const Text& name : children->second.queues) tree.add_queue(cluster_queues_.at(name), node);
    for (const Text& name : children->second.cohorts) open.push_back(&tree.add_cohort(name, node));
  }
}

const TreeQueue& Forest::in_tree(ClusterQueueBook& book) {
  if (book.in_tree == nullptr) build_tree(root_of(book));
  book.in_tree->tree->refresh();
  return *book.in_tree;
}

CohortTree* Forest::find_tree(const Key& root) {
  const auto built = trees_.find(root);
  CohortTree* tree = built != trees_.end() ? built->second.get() : build_tree(root);
  if (tree != nullptr) tree->refresh();
  return tree;
}

CohortTree* Forest::build_tree(const Key& root) {
  std::unique_ptr<CohortTree> tree;
  if (root.kind == Kind::Cohort) {
    if (!parent_of(root.name).empty()) return nullptr;
    tree = std::make_unique<CohortTree>(context_, root, /*cyclic=*/false);
    grow(*tree, root.name);
    if (tree->queues().empty()) return nullptr;
  } else {
    ClusterQueueBook* book = find_cluster_queue(root.name);
    if (book == nullptr || root_of(*book) != root) return nullptr;
    tree = std::make_unique<CohortTree>(context_, root, !cohort_above(book->object.get()).empty());
    tree->add_queue(*book, nullptr);
  }
  tree->seal();
  return (trees_[root] = std::move(tree)).get();
}

const QuotaNode* Forest::cohort_node(const Text& name) {
  const std::optional<Text> root = root_above(name);
  const CohortTree* tree = root ? find_tree({Kind::Cohort, {}, *root}) : nullptr;
  return tree != nullptr ? tree->find_cohort(name) : nullptr;
}

void Forest::drop_tree_of(const ClusterQueueBook& book) {
  if (book.in_tree != nullptr) trees_.erase(root_of(book));
}

// Walks up as well as down, which reaches the whole tree and survives a cycle.
void Forest::add_connected(const Text& cohort, std::vector<Key>& queues) const {
  std::set<Text> seen{Text()};
  std::vector<Text> open{cohort};
  while (!open.empty()) {
    const Text name = std::move(open.back());
    open.pop_back();
    if (!seen.insert(name).second) continue;
    open.push_back(parent_of(name));
    const auto children = children_.find(name);
    if (children == children_.end()) continue;
    open.insert(open.end(), children->second.cohorts.begin(), children->second.cohorts.end());
    for (const Text& queue : children->second.queues) {
      queues.push_back({Kind::ClusterQueue, {}, queue});
    }
  }
}

std::vector<Key> Forest::roots_affected(const Object* before, const Object* after) {
  const Key& key = (after != nullptr ? after : before)->key();
  std::vector<Key> roots;
  if (key.kind != Kind::ClusterQueue && key.kind != Kind::Cohort) {
    for (const ClusterQueueBook* queue : queues_using(before, after)) {
      Key root = root_of(*queue);
      if (roots.empty() || roots.back() != root) roots.push_back(std::move(root));
    }
    return roots;
  }
  roots.push_back(key);  // It may have been a root, or have become one.
  for (const Text& parent : {cohort_above(before), cohort_above(after)}) {
    if (parent.empty()) continue;
    if (const auto root = root_above(parent, key.kind == Kind::Cohort ? key.name : Text())) {
      roots.push_back({Kind::Cohort, {}, *root});
    } else if (key.kind == Kind::Cohort) {
      add_connected(key.name, roots);  // There is a cycle, or there was one.
    }
  }
  return roots;
}

std::vector<ClusterQueueBook*> Forest::queues_using(const Object* before, const Object* after) {
  const Key& key = (after != nullptr ? after : before)->key();
  std::vector<ClusterQueueBook*> found;
  const auto add = [&](ClusterQueueBook* book) {
    if (book != nullptr) found.push_back(book);
  };
  static_assert(kinds_with_rules == 11, "a new kind may need a case here");
  if (key.kind == Kind::ClusterQueue) {
    add(find_cluster_queue(key.name));
  } else if (key.kind == Kind::LocalQueue) {
    for (const Object* version : {before, after}) {
      if (version == nullptr) continue;
      add(find_cluster_queue(version->spec_as<LocalQueueSpec>().cluster_queue));
    }
  } else if (key.kind == Kind::Namespace) {
    for (LocalQueueBook* local : local_queues_in(key.name)) add(local->cluster_queue);
  } else if (key.kind != Kind::Cohort) {
    meter().add(Work::Step, cluster_queues_.size());
    for (auto& [name, book] : cluster_queues_) {
      if (key.kind == Kind::Settings || (book.object && refers_to(book.spec(), key))) add(&book);
    }
  }
  return found;
}

std::vector<LocalQueueBook*> Forest::local_queues_in(const Text& ns) {
  std::vector<LocalQueueBook*> found;
  for (auto at = local_queues_.lower_bound({Kind::LocalQueue, ns, {}});
       at != local_queues_.end() && at->first.ns == ns; ++at) {
    found.push_back(&at->second);
  }
  return found;
}

bool Forest::is_named_by_a_queue(const Key& flavor_or_check) const {
  return std::ranges::any_of(cluster_queues_, [&](const auto& entry) {
    return entry.second.object && refers_to(entry.second.spec(), flavor_or_check);
  });
}

}  // namespace sluice
