#include "engine/admission/waiting.h"

#include <fmt/core.h>

#include "engine/admission/judge.h"
#include "engine/admission/line.h"
#include "engine/admission/turns.h"
#include "engine/books/missing_worker.h"
#include "engine/model/annotations.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

Why inactive(Kind kind, const Text& queue) {
  return {reason::suspended, fmt::format("{} {} is inactive", info(kind).name, queue)};
}

bool is_judged(std::string_view shown) {
  return shown == reason::waiting_for_quota || shown == reason::exceeds_max_quota ||
         shown == reason::no_matching_flavor;
}

// With its fewest pods: a unit that may shrink is not too large while those fit.
Assignment smallest_pass(const Contender& contender, PassOptions::Standard standard, bool explain) {
  const Demand demand = demand_of(contender.unit, contender.books.settings().resources);
  PassOptions options{.standard = standard, .explain = explain};
  for (const PodSetDemand& own : demand) options.counts.push_back(own.count_min());
  return assign_flavors(contender, demand, options);
}

// For a unit that fits in the quota that is free.
std::string_view why_held_back(const Contender& contender) {
  const OwnerBooks& owners = contender.queue.book->owners;
  const std::optional<Party> party =
      party_of(contender.unit, owners.rules, contender.books.settings().resources);
  if (party && owners.is_array_full(*party)) return "Its array runs as many units as it may";
  if (party && !owners.lets_start(*party)) return "It would take its owner past the queue's cap";
  return "Quota is kept for a workload that is ahead";
}

// A message has figures and is costly, so it is written only for a reason that is new.
std::optional<Why> new_judged_reason(const Contender& contender, std::string_view shown) {
  using Standard = PassOptions::Standard;
  const std::optional<Misfit> never = smallest_pass(contender, Standard::Capacity, false).misfit;
  const std::string_view found = reason_for(never.value_or(Misfit::WaitingForQuota));
  if (found == shown) return std::nullopt;
  const std::string message =
      smallest_pass(contender, never ? Standard::Capacity : Standard::Any, true).explanation;
  return Why{found, message.empty() ? why_held_back(contender) : message};
}

}  // namespace

std::string_view reason_for(Misfit misfit) {
  switch (misfit) {
    case Misfit::ExceedsMaxQuota:
      return reason::exceeds_max_quota;
    case Misfit::NoMatchingFlavor:
      return reason::no_matching_flavor;
    case Misfit::WaitingForQuota:
      break;
  }
  return reason::waiting_for_quota;
}

std::optional<Why> why_not_considered(Books& books, const Object& unit) {
  if (!spec_of(unit).active) return Why{reason::deactivated, "The workload is deactivated"};
  if (is_on_hold(unit)) return Why{reason::on_hold};
  ClusterQueueBook* book = books.cluster_queue_of(unit);
  if (std::optional<Why> why = why_queues_refuse(books, unit, book)) return why;
  const TreeQueue& queue = books.forest().in_tree(*book);
  if (!queue.active) {
    Why why = inactive(Kind::ClusterQueue, book->name);
    // Any other cause shows in the queue's own status.
    if (queue.tree->is_cyclic()) why.message = why.message.str() + ": its cohorts form a cycle";
    return why;
  }
  if (!selects_namespace(*book, unit.key().ns, books.objects())) {
    return Why{reason::misconfigured,
               fmt::format("The namespaceSelector of ClusterQueue {} does not select namespace {}",
                           book->name, unit.key().ns)};
  }
  if (has_request_above_limit(unit)) {
    return Why{reason::misconfigured, "A container requests more of a resource than its limit"};
  }
  if (is_gated(unit)) {
    return Why{reason::admission_gated,
               fmt::format("Admission is gated by {}",
                           *find_label(unit.metadata().annotations, annotation::gated_by))};
  }
  if (awaits_dependencies(unit)) {
    return Why{reason::waiting_for_dependencies, "Waiting for other units to succeed"};
  }
  if (awaits_worker(unit)) return Why{reason::no_worker, "Its owner has no `sluice work` running"};
  return std::nullopt;
}

std::optional<Why> why_not_judged(const Object& unit, const TreeQueue& queue, bool awaits_pods) {
  if (status_of(unit).hold) return Why{reason::waiting_for_victims, "Pending a preemption"};
  if (awaits_pods) {
    return Why{reason::waiting_for_pods_ready,
               "Waiting for the pods of other workloads to be ready"};
  }
  if (is_delayed(unit)) {
    return Why{reason::delayed, "Not before " + format_timestamp(earliest_start(unit))};
  }
  if (!is_ready(unit)) return Why{reason::pending_evaluation, "Waiting to be queued again"};
  if (has_failed_check(unit)) {
    return Why{reason::pending_evaluation, "An admission check is in state Retry or Rejected"};
  }
  if (queue.book->external) {
    return Why{reason::pending_evaluation,
               fmt::format("Waiting for the controller of ClusterQueue {}", queue.book->name)};
  }
  return std::nullopt;
}

std::optional<Why> why_queues_refuse(const Books& books, const Object& unit,
                                     const ClusterQueueBook* queue) {
  const Text& name = spec_of(unit).queue_name;
  const LocalQueueBook* local = books.forest().find_local_queue(local_queue_of(unit));
  if (name.empty()) return Why{reason::misconfigured, "The workload names no LocalQueue"};
  if (local == nullptr || !local->exists()) {
    return Why{reason::misconfigured, fmt::format("LocalQueue {} doesn't exist", name)};
  }
  if (!local->is_running()) return inactive(Kind::LocalQueue, name);
  if (local->spec().cluster_queue.empty()) {
    return Why{reason::misconfigured, fmt::format("LocalQueue {} names no ClusterQueue", name)};
  }
  if (queue == nullptr || !queue->object) {
    return Why{reason::misconfigured,
               fmt::format("ClusterQueue {} doesn't exist",
                           queue != nullptr ? queue->name : local->spec().cluster_queue)};
  }
  if (!queue->exists() || queue->spec().stop_policy != StopPolicy::None) {
    return inactive(Kind::ClusterQueue, queue->name);
  }
  return std::nullopt;
}

std::optional<Why> new_reason_to_wait(Books& books, const Object& unit, bool awaits_pods) {
  const Condition* reserved = find_condition(status_of(unit).conditions, condition::quota_reserved);
  const std::string_view shown = reserved != nullptr ? reserved->reason.view() : "";
  const auto if_new = [&](std::optional<Why> why) {
    return why->reason == shown ? std::nullopt : std::move(why);
  };
  if (std::optional<Why> why = why_not_considered(books, unit)) return if_new(std::move(why));
  const TreeQueue& queue = books.forest().in_tree(*books.cluster_queue_of(unit));
  if (std::optional<Why> why = why_not_judged(unit, queue, awaits_pods))
    return if_new(std::move(why));
  if (const ResourceAmount* cap = cap_below(books, queue, unit)) {
    return if_new(Why{reason::exceeds_max_quota,
                      fmt::format("It asks for more than the {} that one owner may have",
                                  format_amounts({*cap}))});
  }
  const WaitingUnit* head = queue.is_strict() ? head_of(books, queue) : nullptr;
  if (head != nullptr && head->unit != &unit) {
    if (reserved == nullptr || is_judged(shown)) return std::nullopt;
    return if_new(Why{reason::pending_evaluation, "Waiting behind the head of a StrictFIFO queue"});
  }
  return new_judged_reason({books, queue, unit}, shown);
}

Why why_holding(Books& books, const Object& unit, std::size_t victims) {
  const Contender contender{books, books.forest().in_tree(*books.cluster_queue_of(unit)), unit};
  const std::string lack = smallest_pass(contender, PassOptions::Standard::Any, true).explanation;
  if (victims == 0) {
    return {reason::waiting_for_victims, lack + ". Pending the release of evicted workloads"};
  }
  return {reason::waiting_for_victims,
          fmt::format("{}. Pending the preemption of {} workload(s)", lack, victims)};
}

}  // namespace sluice
