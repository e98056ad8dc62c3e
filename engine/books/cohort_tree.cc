#include "engine/books/cohort_tree.h"

#include <algorithm>
#include <utility>

#include "engine/model/annotations.h"

namespace sluice {
namespace {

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

// As if an admin had lowered the quota, so that victims, plans and estimates all follow.
void leave_out_devices_not_in_service(QuotaTree& quota, const TreeQueue& queue,
                                      const Objects& objects) {
  for (const ResourceGroup& group : queue.spec->resource_groups) {
    for (const FlavorQuotas& quotas : group.flavors) {
      const ObjectPtr& flavor = objects.find(Kind::ResourceFlavor, quotas.name);
      if (!flavor) continue;
      for (const DevicePool& pool : flavor->spec_as<FlavorSpec>().devices) {
        quota.limit_quota({quotas.name, pool.resource},
                          std::ssize(pool.names) - std::ssize(pool.out_of_service));
      }
    }
  }
}

SearchIndex::Filing filing_for(const TreeQueue& queue) {
  using enum SearchIndex::Filing;
  if (queue.scope == nullptr) return BySize;
  return queue.arrival_counts() ? EachApart : BySizeAndTime;
}

}  // namespace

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

const PairBook* TreeQueue::find_pair(const Cell& any) const {
  const Cell* own = node->find(any.number);
  return own != nullptr ? &pair_at(*own) : nullptr;
}

void QueueSet::add(const TreeQueue& queue) {
  const std::size_t node = queue.node->index;
  if (node >= is_listed_.size()) is_listed_.resize(node + 1);
  if (is_listed_[node]) return;
  is_listed_[node] = true;
  queues_.push_back(&queue);
}

std::vector<const TreeQueue*> QueueSet::take() {
  for (const TreeQueue* queue : queues_) is_listed_[queue->node->index] = false;
  return std::exchange(queues_, {});
}

CohortTree::~CohortTree() {
  for (const TreeQueue& queue : queues_) {
    queue.book->in_tree = nullptr;
    for (auto& [pair, book] : queue.book->pairs) book.cell = nullptr;
  }
}

QuotaNode& CohortTree::add_cohort(const Text& name, QuotaNode* parent) {
  const ObjectPtr& object = context_.objects.find(Kind::Cohort, name);
  QuotaNode& node =
      quota_.add_cohort(name, object ? object->spec_as<CohortSpec>() : CohortSpec{}, parent);
  cohorts_[name] = &node;
  join_scope(node, object);
  return node;
}

void CohortTree::join_scope(const QuotaNode& node, const ObjectPtr& object) {
  BackfillScope* scope = node.parent != nullptr ? scope_of(*node.parent) : nullptr;
  const Text* order =
      object ? find_label(object->metadata().annotations, annotation::backfill) : nullptr;
  if (scope == nullptr && order != nullptr) {
    scope = &scopes_.emplace_back();
    scope->root = &node;
    scope->is_shortest_first = *order == annotation::backfill_shortest;
    if (scope->is_cohort()) cohort_scopes_.push_back(scope);
  }
  scopes_by_node_.push_back(scope);
}

void CohortTree::add_queue(ClusterQueueBook& book, QuotaNode* parent) {
  static const ClusterQueueSpec missing;
  const Objects& objects = context_.objects;
  TreeQueue& queue = queues_.emplace_back();
  book.in_tree = &queue;
  queue.tree = this;
  queue.book = &book;
  queue.spec = book.object ? &book.spec() : &missing;
  queue.active = !cyclic_ && book.object && !why_inactive(book, objects);
  queue.orders_by_usage =
      objects.settings().admission_fair_sharing && queue.spec->admission_scope &&
      queue.spec->admission_scope->admission_mode == AdmissionMode::UsageBasedAdmissionFairSharing;

  std::erase_if(book.pairs, [](const auto& entry) { return entry.second.users == 0; });
  std::vector<Pair> used;
  for (const auto& [pair, pair_book] : book.pairs) used.push_back(pair);
  queue.node = &quota_.add_queue(book.name, *queue.spec, parent, used);
  join_scope(*queue.node, book.object);
  queue.scope = scope_of(*queue.node);
  if (queue.scope != nullptr) queue.scope->queues.push_back(&queue);
  for (const auto& [key, local] : book.local_queues) open_or_close(queue, *local);
  meter().add(Work::Visit, 1 + book.local_queues.size() + queue.node->cells.size());
}

void CohortTree::open_or_close(const TreeQueue& queue, LocalQueueBook& local) const {
  const Objects& objects = context_.objects;
  local.is_open = queue.book->object && local.is_running() &&
                  selects_namespace(*queue.book, local.key.ns, objects);
  if (!local.is_open) return local.ready.set_index(nullptr);
  std::shared_ptr<SearchIndex>& index = queue.orders_by_usage ? local.own_index : queue.book->index;
  if (!index || index->settings() != objects.settings().resources ||
      index->filing() != filing_for(queue) || index->rules() != queue.book->owners.rules) {
    index = std::make_shared<SearchIndex>(objects.settings().resources, filing_for(queue),
                                          queue.book->owners.rules);
  }
  local.ready.set_index(index);
}

void CohortTree::seal() {
  for (const TreeQueue& queue : queues_) {
    leave_out_devices_not_in_service(quota_, queue, context_.objects);
  }
  quota_.seal();
  first_version_ = version_ = ++context_.last_version;
  pair_versions_.assign(quota_.root().cells.size(), version_);
  if (std::ranges::any_of(queues_, &TreeQueue::reclaims)) {
    victim_queues_.emplace(quota_, static_cast<bool>(context_.objects.settings().fair_sharing));
  }
  by_node_.resize(quota_.nodes().size());
  by_pair_.resize(quota_.root().cells.size());
  for (TreeQueue& queue : queues_) {
    by_node_[queue.node->index] = &queue;
    for (Cell& cell : queue.node->cells) {
      PairBook& book = queue.book->pairs[cell.pair];
      book.cell = &cell;
      book.victims.keep_by_local_queue(queue.orders_by_usage);
      book.holds.keep_by_local_queue(queue.orders_by_usage);
      queue.pairs.push_back(&book);
      by_pair_[cell.number].push_back(&queue);
      const Load committed = book.usage.reserved + book.held;
      change_usage(queue, cell, {book.usage.reserved, committed, committed - book.evicted});
    }
    queue.groups = offers_of(queue, context_.objects);
    hold_count_ += std::ssize(queue.book->holds);
    note_waiting_units(queue);
  }
}

const QuotaNode* CohortTree::find_cohort(const Text& name) const {
  const auto found = cohorts_.find(name);
  return found != cohorts_.end() ? found->second : nullptr;
}

void CohortTree::change_usage(const TreeQueue& queue, Cell& cell, UsageChange change) {
  add_usage(cell, UsageKind::Charged, change.charged);
  add_usage(cell, UsageKind::Committed, change.committed);
  add_usage(cell, UsageKind::Planned, change.planned);
  if (queue.scope != nullptr) {
    add_usage(cell, UsageKind::Foreseen, change.committed);
    add_usage(cell, UsageKind::AtPlan, change.committed);
  }
  // Whatever fits takes nothing from a hold.
  if (hold_count_ > 0 && change.planned > 0 && available(cell, UsageKind::Planned) < 0) {
    changes_.is_overdrawn = true;
  }
  pair_versions_[cell.number] = version_ = ++context_.last_version;
  changes_.queues.add(queue);
  if (victim_queues_) unrefreshed_.add(queue);
}

void CohortTree::note_hold(const TreeQueue& queue, Revision taken_at, int sign) {
  hold_count_ += sign;
  version_ = ++context_.last_version;
  // A follower plays no rounds, and would only collect these.
  if (round_state) changes_.holds.insert({taken_at, queue.node->index});
}

void CohortTree::note_waiting_units(const TreeQueue& queue) {
  changes_.queues.add(queue);
  if (queue.scope != nullptr) queue.scope->changed.add(queue);
}

void CohortTree::note_consumption(const TreeQueue& queue) {
  if (!queue.orders_by_usage) return;
  version_ = ++context_.last_version;
  note_waiting_units(queue);
}

void CohortTree::note_local_queue(const TreeQueue& queue, LocalQueueBook& local) {
  const bool was_open = local.is_open;
  if (local.cluster_queue == queue.book) open_or_close(queue, local);
  if (was_open && (!local.is_open || local.cluster_queue != queue.book)) {
    for (const auto& [taken_at, unit] : queue.book->holds) note_hold(queue, taken_at, 0);
  }
  marked.reset();
  note_consumption(queue);
  note_waiting_units(queue);
}

void CohortTree::refresh() {
  if (unrefreshed_.empty()) return;
  for (const TreeQueue* queue : unrefreshed_.take()) {
    meter().add(Work::Step, 1 + queue->node->cells.size());
    victim_queues_->update(*queue);
  }
}

}  // namespace sluice
