#include "engine/admission/candidates.h"

#include <algorithm>
#include <limits>
#include <tuple>

#include "engine/admission/consumption.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// Such a unit never takes a hold, so a victim cannot take its preemptor's.
bool was_preempted(const Object& unit) {
  const Condition* evicted = find_true(status_of(unit).conditions, condition::evicted);
  return evicted != nullptr && evicted->reason == reason::preempted;
}

}  // namespace

Needs Candidate::usage() const {
  const UnitStatus& status = status_of(*unit);
  return queue->needs_of(charge_of(*unit, is_hold ? status.hold->admission : *status.admission));
}

bool goes_before(const Candidate& a, const Candidate& b) {
  return a.is_hold != b.is_hold ? a.is_hold : a.order < b.order;
}

std::optional<Reach> reach_into(const TreeQueue& own, QueueOrder order, const TreeQueue& target) {
  const Preemption& policies = own.spec->preemption;
  switch (&own == &target ? policies.within_cluster_queue : policies.reclaim_within_cohort) {
    case PreemptionPolicy::Never:
      break;
    case PreemptionPolicy::LowerPriority:
      return Reach{order.priority};
    case PreemptionPolicy::LowerOrNewerEqualPriority:
      return Reach{order.priority, order.position};
    case PreemptionPolicy::Any:
      return Reach{std::numeric_limits<std::int64_t>::max()};
  }
  return std::nullopt;
}

Load freeable_in(const TreeQueue& own, QueueOrder order, const TreeQueue& target, const Pair& pair,
                 Load enough) {
  const std::optional<Reach> reach = reach_into(own, order, target);
  if (!reach) return 0;
  const auto book = target.book->pairs.find(pair);
  if (book == target.book->pairs.end()) return 0;
  const bool outranks_a_hold = std::ranges::any_of(target.book->holds, [&](const auto& hold) {
    return priority_of(*hold.second) < order.priority;
  });
  return (outranks_a_hold ? book->second.held : 0) + book->second.victims.freeable(*reach, enough);
}

Load freeable_elsewhere(const TreeQueue& own, QueueOrder order, const Pair& pair, Load enough) {
  Load sum = 0;
  for (const TreeQueue* other : own.tree->borrowers()) {
    if (sum >= enough) break;
    if (other != &own) sum += freeable_in(own, order, *other, pair, enough - sum);
  }
  return sum;
}

bool is_over_on_any(const QuotaNode& node, Contested contested) {
  return std::ranges::any_of(contested, [&](const Cell* wanted) {
    const Cell* cell = node.find(wanted->pair);
    return cell != nullptr && cell->is_over();
  });
}

CandidateStream::CandidateStream(const Contender& contender, const TreeQueue& target,
                                 Contested contested, const Reach& reach)
    : target_(&target), reach_(reach) {
  for (const Cell* cell : contested) {
    const auto book = target.book->pairs.find(cell->pair);
    if (book == target.book->pairs.end()) continue;
    const VictimIndex& index = book->second.victims;
    cursors_.push_back({index.units().begin(), index.units().end(), index.priority_end(reach)});
  }
  list_holds(contender, contested);
  // The index cannot follow the local queues' ever-changing usage.
  if (target.orders_by_usage && target.book->local_queues.size() > 1) {
    while (const std::optional<Candidate> unit = next_unit()) listed_.push_back(*unit);
  }
  sort_listed(contender.books);
  pop();
}

void CandidateStream::list_holds(const Contender& contender, Contested contested) {
  if (was_preempted(contender.unit)) return;
  for (const auto& [taken_at, holder] : target_->book->holds) {
    const QueueOrder order = order_of(*holder);
    if (order.priority >= priority_of(contender.unit) || !reach_.covers(order)) continue;
    const Candidate hold{holder, target_, true, {order.priority, taken_at}};
    const bool is_contested = std::ranges::any_of(hold.usage(), [&](const Need& held) {
      return std::ranges::find(contested, held.cell->pair, &Cell::pair) != contested.end();
    });
    if (is_contested) listed_.push_back(hold);
  }
}

void CandidateStream::sort_listed(const Books& books) {
  if (listed_.size() < 2) return;
  std::map<Key, double> usages;
  const auto usage_behind = [&](const Candidate& candidate) {
    if (!target_->orders_by_usage) return 0.0;
    const auto [known, is_new] = usages.try_emplace(local_queue_of(*candidate.unit));
    if (is_new) {
      known->second = weighted_usage(*books.forest().find_local_queue(known->first),
                                     *books.settings().admission_fair_sharing);
    }
    return known->second;
  };
  std::ranges::sort(listed_, std::greater(), [&](const Candidate& candidate) {
    return std::tuple(!candidate.is_hold, -usage_behind(candidate), candidate.order);
  });
}

std::optional<Candidate> CandidateStream::next_unit() {
  while (true) {
    const VictimIndex::Units::value_type* first = nullptr;
    for (const Cursor& cursor : cursors_) {
      if (cursor.at == cursor.end || cursor.at->first.priority >= cursor.priority_end) continue;
      if (first == nullptr || cursor.at->first < first->first) first = &*cursor.at;
    }
    if (first == nullptr) return std::nullopt;
    // A unit on several contested pairs is at the head of each of their cursors.
    for (Cursor& cursor : cursors_) {
      if (cursor.at != cursor.end && cursor.at->second == first->second) ++cursor.at;
    }
    if (reach_.covers(order_of(*first->second))) {
      return Candidate{first->second, target_, false, first->first};
    }
  }
}

void CandidateStream::pop() {
  if (listed_.empty()) {
    head_ = next_unit();
  } else {
    head_ = listed_.back();
    listed_.pop_back();
  }
}

}  // namespace sluice
