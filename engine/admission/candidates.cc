#include "engine/admission/candidates.h"

#include <algorithm>
#include <limits>

#include "engine/admission/consumption.h"

namespace sluice {
namespace {

bool has_unit_within(const VictimIndex& index, const Reach& reach, WorkMeter& meter) {
  const std::int64_t end = index.priority_end(reach);
  for (const auto& [order, unit] : index.units()) {
    if (order.priority >= end) break;
    if (reach.covers(order_of(*unit))) return true;
    meter.add(Work::Step);
  }
  return false;
}

// A queue loses victims only while it borrows, so the last one starts above its quota.
Load freeable_while_borrowing(const TreeQueue& queue, const PairBook& pair,
                              const VictimIndex& index, const Reach& reach, Load enough) {
  const Load all = index.freeable(reach, enough);
  const auto borrows_another = [&](const Cell& cell) {
    return &cell != pair.cell && cell.is_over();
  };
  if (std::ranges::any_of(queue.node->cells, borrows_another)) return all;
  const Load most = pair.cell->usage() - pair.cell->subtree - 1 + index.amount_max();
  return std::clamp<Load>(most, 0, all);
}

bool is_over_with_evicted(const TreeQueue& queue, Contested contested) {
  return std::ranges::any_of(contested, [&](const Cell* wanted) {
    const PairBook* pair = queue.find_pair(*wanted);
    return pair != nullptr && pair->cell->usage(UsageKind::Committed) > pair->cell->subtree;
  });
}

}  // namespace

Needs Candidate::usage() const {
  const UnitStatus& status = status_of(*unit);
  return queue->needs_of(charge_of(*unit, is_hold ? status.hold->admission : *status.admission));
}

bool goes_before(const Candidate& a, const Candidate& b) {
  return a.is_hold != b.is_hold ? a.is_hold : a.order < b.order;
}

Reaches reaches_of(const Settings& settings, const TreeQueue& own, QueueOrder order, Whose whose) {
  const Preemption& policies = own.spec->preemption;
  const bool takes_equal_holds = whose == Whose::Others && settings.fair_sharing;
  const Reach holds{std::int64_t{order.priority} + (takes_equal_holds ? 1 : 0)};
  switch (whose == Whose::Own ? policies.within_cluster_queue : policies.reclaim_within_cohort) {
    case PreemptionPolicy::Never:
      break;
    case PreemptionPolicy::LowerPriority:
      return {holds, Reach{order.priority}};
    case PreemptionPolicy::LowerOrNewerEqualPriority:
      return {holds, Reach{order.priority, order.position}};
    case PreemptionPolicy::Any:
      return {holds, Reach{std::numeric_limits<std::int64_t>::max()}};
  }
  return {};
}

Reaches reaches_of(const Contender& contender, Whose whose) {
  Reaches reaches =
      reaches_of(contender.books.settings(), contender.queue, order_of(contender.unit), whose);
  // So a victim cannot take its preemptor's hold.
  if (was_preempted(contender.unit)) reaches.holds.reset();
  return reaches;
}

Load freeable_in(const PairBook& pair, const Reaches& reaches, Load enough) {
  return (reaches.holds ? pair.holds.freeable(*reaches.holds, enough) : 0) +
         (reaches.units ? pair.victims.freeable(*reaches.units, enough) : 0);
}

Load freeable_elsewhere(const TreeQueue& own, const Cell& cell, const Reaches& reaches,
                        Load enough) {
  Load sum = 0;
  const auto add = [&](VictimQueues::Sort sort, VictimIndex PairBook::*index, const Reach& reach) {
    for (const auto& [first, other] : own.tree->victim_queues().of(cell, sort)) {
      if (sum >= enough || first.first.priority >= reach.priority) break;
      own.tree->meter().add(Work::Step);
      if (other == &own) continue;
      const PairBook& pair = *other->find_pair(cell);
      sum += freeable_while_borrowing(*other, pair, pair.*index, reach, enough - sum);
    }
  };
  if (reaches.holds) add(VictimQueues::Sort::Holds, &PairBook::holds, *reaches.holds);
  if (reaches.units) add(VictimQueues::Sort::Units, &PairBook::victims, *reaches.units);
  return sum;
}

bool is_over_on_any(const QuotaNode& node, Contested contested) {
  return std::ranges::any_of(contested, [&](const Cell* wanted) {
    const Cell* cell = node.find(wanted->number);
    return cell != nullptr && cell->is_over();
  });
}

bool could_have_evicted(const Contender& contender, Contested contested) {
  const TreeQueue& own = contender.queue;
  WorkMeter& meter = own.tree->meter();
  const std::optional<Reach> at_home = reaches_of(contender, Whose::Own).units;
  const std::optional<Reach> elsewhere = reaches_of(contender, Whose::Others).units;
  for (const Cell* cell : contested) {
    if (at_home && has_unit_within(own.pair_at(*cell).evicted_units, *at_home, meter)) return true;
    if (!elsewhere) continue;
    for (const auto& [first, other] :
         own.tree->victim_queues().of(*cell, VictimQueues::Sort::EvictedUnits)) {
      if (first.first.priority >= elsewhere->priority) break;
      meter.add(Work::Step);
      if (other != &own && is_over_with_evicted(*other, contested)) return true;
    }
  }
  return false;
}

CandidateStream::CandidateStream(const Books& books, const TreeQueue& target, Contested contested,
                                 const Reaches& reaches)
    : target_(&target) {
  books.meter().add(Work::Visit);
  for (const Cell* cell : contested) {
    const PairBook* pair = target.find_pair(*cell);
    if (pair == nullptr) continue;
    if (reaches.holds) add_cursors(books, pair->holds, /*is_hold=*/true, *reaches.holds);
    if (reaches.units) add_cursors(books, pair->victims, /*is_hold=*/false, *reaches.units);
  }
  pop();
}

void CandidateStream::add_cursors(const Books& books, const VictimIndex& index, bool is_hold,
                                  const Reach& reach) {
  if (!index.might_have(reach)) return;
  const auto add = [&](const VictimIndex::Units& units, double usage) {
    cursors_.push_back(
        {is_hold, usage, reach, index.priority_end(reach), units.begin(), units.end()});
  };
  if (!target_->orders_by_usage) return add(index.units(), 0);
  for (const auto& [local, units] : index.by_local_queue()) {
    books.meter().add(Work::Visit);
    add(units, weighted_usage(*books.forest().find_local_queue(local),
                              *books.settings().admission_fair_sharing));
  }
}

void CandidateStream::pop() {
  for (head_.reset(); !head_;) {
    target_->tree->meter().add(Work::Step, cursors_.size());
    const Cursor* first = nullptr;
    for (const Cursor& cursor : cursors_) {
      if (!cursor.is_done() && (first == nullptr || cursor.key() < first->key())) first = &cursor;
    }
    if (first == nullptr) return;
    const Candidate next{first->at->second, target_, first->is_hold, first->at->first};
    if (first->reach.covers(order_of(*next.unit))) head_ = next;
    // A unit on several contested pairs is at the head of each of their cursors.
    for (Cursor& cursor : cursors_) {
      if (cursor.at != cursor.end && cursor.at->second == next.unit) ++cursor.at;
    }
  }
}

}  // namespace sluice
