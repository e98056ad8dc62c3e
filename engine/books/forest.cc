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

void Forest::update(const ObjectPtr& before, const ObjectPtr& after) {
  const Key& key = (after ? after : before)->key();
  if (reconfigures(before.get(), after.get())) {
    relink(before.get(), after.get());
    for (ClusterQueueBook* book : queues_affected(before.get(), after.get())) drop_tree_of(*book);
  }
  if (key.kind == Kind::ClusterQueue) update_cluster_queue(key.name, after);
  if (key.kind == Kind::LocalQueue) update_local_queue(key, after);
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
  tidy(book);
}

void Forest::update_local_queue(const Key& key, const ObjectPtr& after) {
  LocalQueueBook& book = local_queue(key);
  ClusterQueueBook* left = book.cluster_queue;
  book.object = after;
  book.cluster_queue = after ? &cluster_queue(book.spec().cluster_queue) : nullptr;
  if (book.cluster_queue != nullptr) {
    book.cluster_queue->local_queues[key] = &book;
    start_epoch(*book.cluster_queue);  // Its consumption orders victims.
  }
  if (left != nullptr && left != book.cluster_queue) {
    left->local_queues.erase(key);
    tidy(*left);
  }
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
  if (book.object || !book.ready.entries().empty() || !book.others.empty()) return;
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

std::optional<Text> Forest::root_of(const Text& cohort) const {
  Text at = cohort;
  for (std::size_t steps = 0; steps <= objects_.count(Kind::Cohort); ++steps) {
    Text parent = parent_of(at);
    if (parent.empty()) return at;
    at = std::move(parent);
  }
  return std::nullopt;
}

void Forest::grow(CohortTree& tree, const Text& root) {
  std::vector<QuotaNode*> open{&tree.add_cohort(root, nullptr, objects_)};
  while (!open.empty()) {
    QuotaNode* node = open.back();
    open.pop_back();
    const auto children = children_.find(node->name);
    if (children == children_.end()) continue;
    for (const Text& name : children->second.queues) {
      tree.add_queue(cluster_queues_.at(name), node, objects_);
    }
    for (const Text& name : children->second.cohorts) {
      open.push_back(&tree.add_cohort(name, node, objects_));
    }
  }
}

const TreeQueue& Forest::in_tree(ClusterQueueBook& book) {
  if (book.in_tree == nullptr) build_tree_of(book);
  book.in_tree->tree->refresh_borrowers();
  return *book.in_tree;
}

void Forest::build_tree_of(ClusterQueueBook& book) {
  const Text cohort = cohort_above(book.object.get());
  const std::optional<Text> root = cohort.empty() ? std::nullopt : root_of(cohort);
  auto tree = std::make_unique<CohortTree>(!cohort.empty() && !root);
  if (root) {
    grow(*tree, *root);
  } else {
    tree->add_queue(book, nullptr, objects_);
  }
  tree->seal(objects_);
  tree->start_epoch(++epochs_);
  trees_[book.in_tree->tree] = std::move(tree);
}

const QuotaNode* Forest::cohort_node(const Text& name) {
  std::vector<ClusterQueueBook*> queues;
  add_connected(name, queues);
  if (queues.empty()) return nullptr;
  for (const QuotaNode& node : in_tree(*queues.front()).tree->quota().nodes()) {
    if (!node.is_queue && node.name == name) return &node;
  }
  return nullptr;
}

void Forest::drop_tree_of(ClusterQueueBook& book) {
  if (book.in_tree != nullptr) trees_.erase(static_cast<const CohortTree*>(book.in_tree->tree));
}

void Forest::start_epoch(ClusterQueueBook& book) {
  if (book.in_tree != nullptr) book.in_tree->tree->start_epoch(++epochs_);
}

// Walks up as well as down, which reaches the whole tree and survives a cycle.
void Forest::add_connected(const Text& cohort, std::vector<ClusterQueueBook*>& found) {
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
    for (const Text& queue : children->second.queues) found.push_back(&cluster_queue(queue));
  }
}

std::vector<ClusterQueueBook*> Forest::queues_affected(const Object* before, const Object* after) {
  const Key& key = (after != nullptr ? after : before)->key();
  std::vector<ClusterQueueBook*> found;
  const auto add = [&](ClusterQueueBook* book) {
    if (book != nullptr) found.push_back(book);
  };
  static_assert(kinds_with_rules == 11, "a new kind may need a case here");
  switch (key.kind) {
    case Kind::ClusterQueue:
    case Kind::Cohort:
      if (key.kind == Kind::Cohort) {
        add_connected(key.name, found);
      } else {
        add(find_cluster_queue(key.name));
        add_connected(cohort_above(after), found);
      }
      if (cohort_above(before) != cohort_above(after)) add_connected(cohort_above(before), found);
      break;
    case Kind::LocalQueue:
      for (const Object* version : {before, after}) {
        if (version == nullptr) continue;
        add(find_cluster_queue(version->spec_as<LocalQueueSpec>().cluster_queue));
      }
      break;
    case Kind::Namespace:
      for (LocalQueueBook* local : local_queues_in(key.name)) add(local->cluster_queue);
      break;
    default:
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
