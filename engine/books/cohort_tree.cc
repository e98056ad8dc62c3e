#include "engine/books/cohort_tree.h"

#include <fmt/core.h>

#include <algorithm>

namespace sluice {
namespace {

Why inactive_for(std::string_view reason, std::string_view cause) {
  return {reason, fmt::format("Can't admit new workloads: {}", cause)};
}

std::optional<Why> why_checks_fail(const List<CheckRule>& rules, const Objects& objects) {
  for (const CheckRule& rule : rules) {
    if (objects.find(Kind::AdmissionCheck, rule.name)) continue;
    return inactive_for("AdmissionCheckNotFound",
                        fmt::format("AdmissionCheck {} does not exist", rule.name));
  }
  for (const CheckRule& rule : rules) {
    const Object& check = *objects.find(Kind::AdmissionCheck, rule.name);
    if (is_true(conditions_of(check), condition::active)) continue;
    return inactive_for("AdmissionCheckInactive",
                        fmt::format("AdmissionCheck {} is not active", rule.name));
  }
  return std::nullopt;
}

std::vector<GroupOffer> offers_of(const TreeQueue& queue, const Objects& objects) {
  std::vector<GroupOffer> offers;
  for (const ResourceGroup& group : queue.spec->resource_groups) {
    GroupOffer& offer = offers.emplace_back();
    offer.resources = group.covered_resources;
    for (const FlavorQuotas& quotas : group.flavors) {
      FlavorOffer& flavor = offer.flavors.emplace_back();
      flavor.name = quotas.name;
      if (const ObjectPtr& object = objects.find(Kind::ResourceFlavor, quotas.name)) {
        flavor.spec = &object->spec_as<FlavorSpec>();
      }
      for (const Text& resource : group.covered_resources) {
        flavor.pairs.push_back(&queue.book->pairs.at({quotas.name, resource}));
      }
    }
  }
  return offers;
}

}  // namespace

std::optional<Why> why_inactive(const ClusterQueueBook& queue, const Objects& objects) {
  const ClusterQueueSpec& spec = queue.spec();
  if (!queue.exists()) return inactive_for("Terminating", "it is being deleted");
  if (spec.stop_policy != StopPolicy::None) return inactive_for("Stopped", "it is stopped");
  for (const ResourceGroup& group : spec.resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      if (objects.find(Kind::ResourceFlavor, flavor.name)) continue;
      return inactive_for("FlavorNotFound",
                          fmt::format("ResourceFlavor {} does not exist", flavor.name));
    }
  }
  if (!spec.admission_checks_strategy) return std::nullopt;
  return why_checks_fail(spec.admission_checks_strategy->admission_checks, objects);
}

bool selects_namespace(const ClusterQueueBook& queue, const Text& ns, const Objects& objects) {
  const Box<LabelSelector>& selector = queue.spec().namespace_selector;
  const ObjectPtr& object = objects.find(Kind::Namespace, ns);
  return selector && object && matches(*selector, object->metadata().labels);
}

bool refers_to(const ClusterQueueSpec& spec, const Key& key) {
  if (key.kind == Kind::AdmissionCheck) {
    const Box<CheckStrategy>& strategy = spec.admission_checks_strategy;
    return strategy && find_named(strategy->admission_checks, key.name) != nullptr;
  }
  return std::ranges::any_of(spec.resource_groups, [&](const ResourceGroup& group) {
    return find_named(group.flavors, key.name) != nullptr;
  });
}

std::optional<TreeQueue::Place> TreeQueue::place_of(const Text& resource) const {
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const List<Text>& covered = groups[group].resources;
    const Text* found = std::ranges::find(covered, resource);
    if (found != covered.end()) {
      return Place{group, static_cast<std::size_t>(found - covered.begin())};
    }
  }
  return std::nullopt;
}

Needs TreeQueue::needs_of(const Charge& charge) const {
  Needs needs;
  for (const PairAmount& part : charge) needs.push_back({node->find(part.pair), part.amount});
  return needs;
}

bool TreeQueue::lists(const Pair& pair) const {
  const Cell* cell = node->find(pair);
  return cell != nullptr && cell->listed;
}

CohortTree::~CohortTree() {
  for (const TreeQueue& queue : queues_) {
    queue.book->in_tree = nullptr;
    for (auto& [pair, book] : queue.book->pairs) book.cell = nullptr;
  }
}

QuotaNode& CohortTree::add_cohort(const Text& name, QuotaNode* parent, const Objects& objects) {
  const ObjectPtr& object = objects.find(Kind::Cohort, name);
  return quota_.add_cohort(name, object ? object->spec_as<CohortSpec>() : CohortSpec{}, parent);
}

void CohortTree::add_queue(ClusterQueueBook& book, QuotaNode* parent, const Objects& objects) {
  static const ClusterQueueSpec missing;
  TreeQueue& queue = queues_.emplace_back();
  book.in_tree = &queue;
  queue.tree = this;
  queue.book = &book;
  queue.spec = book.object ? &book.spec() : &missing;
  queue.active = !cyclic_ && book.object && !why_inactive(book, objects);
  queue.orders_by_usage =
      objects.settings().admission_fair_sharing && queue.spec->admission_scope &&
      queue.spec->admission_scope->admission_mode == AdmissionMode::UsageBasedAdmissionFairSharing;
  for (const auto& [key, local] : book.local_queues) {
    if (book.object && local->is_running() && selects_namespace(book, key.ns, objects)) {
      queue.open_queues.push_back(local);
    }
  }

  std::erase_if(book.pairs, [](const auto& entry) { return entry.second.users == 0; });
  std::vector<Pair> used;
  for (const auto& [pair, pair_book] : book.pairs) used.push_back(pair);
  queue.node = &quota_.add_queue(book.name, *queue.spec, parent, used);
}

void CohortTree::seal(const Objects& objects) {
  quota_.seal();
  by_node_.resize(quota_.nodes().size());
  for (TreeQueue& queue : queues_) {
    by_node_[queue.node->index] = &queue;
    for (Cell& cell : queue.node->cells) {
      PairBook& book = queue.book->pairs[cell.pair];
      book.cell = &cell;
      add_usage(cell, UsageKind::Committed, book.usage.reserved + book.held);
      add_usage(cell, UsageKind::Planned, book.usage.reserved + book.held - book.evicted);
    }
    queue.groups = offers_of(queue, objects);
  }
}

void CohortTree::refresh_borrowers() {
  if (std::exchange(borrowers_epoch_, epoch_) == epoch_) return;
  borrowers_.clear();
  for (const TreeQueue& queue : queues_) {
    if (queue.active && queue.node->is_over_on_any_pair()) borrowers_.push_back(&queue);
  }
}

}  // namespace sluice
