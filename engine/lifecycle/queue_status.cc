#include "engine/lifecycle/queue_status.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/admission/consumption.h"
#include "engine/admission/turns.h"
#include "engine/quota/share.h"

namespace sluice {
namespace {

std::optional<Why> why_local_inactive(const LocalQueueBook& queue, const Objects& objects) {
  const ClusterQueueBook& cluster = *queue.cluster_queue;
  if (queue.spec().stop_policy != StopPolicy::None) return Why{"Stopped", "LocalQueue is stopped"};
  if (!cluster.object) {
    return Why{"ClusterQueueDoesNotExist",
               cluster.name.empty() ? "It names no ClusterQueue"
                                    : fmt::format("ClusterQueue {} does not exist", cluster.name)};
  }
  if (!why_inactive(cluster, objects)) return std::nullopt;
  return Why{"ClusterQueueIsInactive", fmt::format("ClusterQueue {} is inactive", cluster.name)};
}

Conditions with_active(const Object& queue, Books& books, Timestamp now) {
  const bool is_local = queue.kind() == Kind::LocalQueue;
  const std::optional<Why> why =
      is_local
          ? why_local_inactive(*books.forest().find_local_queue(queue.key()), books.objects())
          : why_inactive(*books.forest().find_cluster_queue(queue.key().name), books.objects());
  const Why ready{"Ready",
                  is_local ? "Can submit new workloads to localQueue" : "Can admit new workloads"};
  const Why& shown = why ? *why : ready;
  Conditions conditions = conditions_of(queue);
  set_condition(conditions, {condition::active, why ? Truth::False : Truth::True, shown.reason,
                             shown.message, now, queue.metadata().generation});
  return conditions;
}

// Every configured pair, zeros too: flavors in the spec's order, resources by name.
template <class Figure>
List<FlavorUsage> usage_table(const ClusterQueueSpec& spec, Figure figure) {
  List<FlavorUsage> table;
  for (const ResourceGroup& group : spec.resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      List<ResourceUsage>& resources = table.push_back({flavor.name}).resources;
      for (const ResourceQuota& quota : flavor.resources) {
        resources.push_back(figure(Pair{flavor.name, quota.name}));
      }
      std::ranges::sort(resources.edit(), {}, &ResourceUsage::name);
    }
  }
  return table;
}

void set_counts(QueueStatus& status, std::int64_t pending, const UnitCounts& counts) {
  status.pending_workloads = static_cast<std::int32_t>(pending);
  status.reserving_workloads = static_cast<std::int32_t>(counts.reserving);
  status.admitted_workloads = static_cast<std::int32_t>(counts.admitted);
}

std::int64_t pending_in(const LocalQueueBook& queue) {
  return queue.is_running() ? queue.queued : 0;
}

Box<FairSharingStatus> share_status(const QuotaNode* node, const Settings& settings) {
  if (!settings.fair_sharing) return {};
  return FairSharingStatus{node != nullptr ? rounded(share_of(*node, UsageKind::Charged)) : 0};
}

void count_cluster_queue(QueueStatus& status, ClusterQueueBook& book, Books& books) {
  const TreeQueue& queue = books.forest().in_tree(book);
  std::int64_t pending = 0;
  for (const auto& [key, local] : book.local_queues) pending += pending_in(*local);
  set_counts(status, pending, book.counts);
  const auto table = [&](Load Usage::*which) {
    return usage_table(book.spec(), [&](const Pair& pair) {
      const PairBook& pair_book = book.pairs.at(pair);
      const Amount total = saturate(pair_book.usage.*which);
      const Amount borrowed = book.spec().cohort_name.empty() ? 0 : total - pair_book.cell->nominal;
      return ResourceUsage{pair.resource, total, std::max<Amount>(0, borrowed)};
    });
  };
  status.flavors_reservation = table(&Usage::reserved);
  status.flavors_usage = table(&Usage::admitted);
  status.fair_sharing = share_status(queue.node, books.settings());
  if (!book.owners.rules.half_life) status.owner_turns = {};
}

void count_local_queue(QueueStatus& status, const LocalQueueBook& book) {
  set_counts(status, pending_in(book), book.counts);
  const auto table = [&](Load Usage::*which) {
    if (!book.cluster_queue->object) return List<FlavorUsage>();
    return usage_table(book.cluster_queue->spec(), [&](const Pair& pair) {
      const auto used = book.usage.find(pair);
      return ResourceUsage{pair.resource,
                           used != book.usage.end() ? saturate(used->second.*which) : 0};
    });
  };
  status.flavors_reservation = table(&Usage::reserved);
  status.flavors_usage = table(&Usage::admitted);
}

}  // namespace

bool has_counters(Kind kind) {
  return kind == Kind::ClusterQueue || kind == Kind::LocalQueue || kind == Kind::Cohort;
}

Status live_status(const Object& object, Books& books, Timestamp now) {
  Forest& forest = books.forest();
  if (object.kind() == Kind::Cohort) {
    return CohortStatus{share_status(forest.cohort_node(object.key().name), books.settings())};
  }
  QueueStatus status = object.status_as<QueueStatus>();
  status.conditions = with_active(object, books, now);
  if (object.kind() == Kind::LocalQueue) {
    count_local_queue(status, *forest.find_local_queue(object.key()));
  } else {
    count_cluster_queue(status, *forest.find_cluster_queue(object.key().name), books);
  }
  return status;
}

bool refresh_active(Draft& draft, const Object& queue) {
  const Timestamp now = draft.now().wall;
  if (with_active(queue, draft.books(), now) == conditions_of(queue)) return false;
  Object next = queue;
  next.status = live_status(queue, draft.books(), now);
  draft.update(queue, std::move(next), Cause::Bookkeeping);
  return true;
}

void sample_consumption(Draft& draft, const LocalQueueBook& queue, const Charge& just_admitted) {
  const auto& settings = draft.books().settings().admission_fair_sharing;
  if (!settings || !queue.object) return;
  const Object& before = *queue.object;
  Object next = before;
  next.edit_status<QueueStatus>().fair_sharing.edit().admission_fair_sharing_status =
      sample(queue, just_admitted, *settings, draft.now().wall);
  draft.update(before, std::move(next), Cause::Counters);
}

void follow_owners_use(Draft& draft, const Change& change) {
  const auto admission_of = [](const Object* unit) {
    return unit != nullptr && is_reserved(*unit) ? status_of(*unit).admission.get() : nullptr;
  };
  const Admission* was = admission_of(change.previous.get());
  const Admission* is = admission_of(result_of(change));
  if ((was == nullptr) == (is == nullptr)) return;
  Forest& forest = draft.books().forest();
  ClusterQueueBook* queue = forest.find_cluster_queue((is != nullptr ? is : was)->cluster_queue);
  if (queue == nullptr || !queue->owners.rules.half_life) return;
  const Object& before = *queue->object;
  Object next = before;
  next.edit_status<QueueStatus>().owner_turns = turns_at(forest.in_tree(*queue), draft.now().wall);
  if (next.status != before.status) draft.update(before, std::move(next), Cause::Counters);
}

}  // namespace sluice
