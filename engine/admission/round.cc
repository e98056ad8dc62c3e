#include "engine/admission/round.h"

#include <algorithm>

#include "engine/admission/eligibility.h"
#include "engine/admission/entry_order.h"

namespace sluice {
namespace {

struct Holder {
  const TreeQueue* queue;
  const Object* unit;
  Needs needs;

  const Hold& hold() const { return *status_of(*unit).hold; }
};

std::vector<Holder> holders_by_age(const CohortTree& tree) {
  std::vector<Holder> holders;
  for (const TreeQueue& queue : tree.queues()) {
    for (const auto& [taken_at, unit] : queue.book->holds) {
      const Admission& held = status_of(*unit).hold->admission;
      holders.push_back({&queue, unit, queue.needs_of(charge_of(*unit, held))});
    }
  }
  std::ranges::sort(holders, {}, [](const Holder& holder) { return holder.hold().taken_at; });
  return holders;
}

bool is_still_offered(const Books& books, const Holder& holder) {
  const TreeQueue& queue = *holder.queue;
  const LocalQueueBook* local = books.forest().find_local_queue(local_queue_of(*holder.unit));
  if (!queue.active || queue.book->external || std::ranges::count(queue.open_queues, local) == 0) {
    return false;
  }
  for (const PodSetAssignment& assigned : holder.hold().admission.pod_set_assignments) {
    const PodSet& pod_set = *find_named(spec_of(*holder.unit).pod_sets, assigned.name);
    for (const auto& [resource, flavor] : assigned.flavors) {
      if (!queue.lists({flavor, resource})) return false;
      const Object& object = *books.objects().find(Kind::ResourceFlavor, flavor);
      if (!is_eligible(object.spec_as<FlavorSpec>(), pod_set.pod.placement)) return false;
    }
  }
  return true;
}

const Object* first_lapsed_hold(const Books& books, const std::vector<Holder>& holders) {
  for (const Holder& holder : holders) {
    if (!is_ready(*holder.unit) || !is_judgeable(*holder.unit) ||
        !is_still_offered(books, holder)) {
      return holder.unit;
    }
  }
  TemporaryUsage only_older;
  for (const Holder& holder : holders) only_older.remove(holder.needs);
  for (const Holder& holder : holders) {
    if (!fits(holder.needs, UsageKind::Planned)) return holder.unit;
    only_older.add(holder.needs);
  }
  return nullptr;
}

Decision reservation(const Books& books, const Object& unit, Admission admission) {
  if (books.is_admission_blocked()) return {Decision::Action::AwaitPods, &unit};
  return {Decision::Action::Reserve, &unit, std::move(admission)};
}

std::optional<Decision> serve_holders(const Books& books, const std::vector<Holder>& holders) {
  TemporaryUsage only_older;
  for (const Holder& holder : holders) only_older.remove(holder.needs, UsageKind::Committed);
  for (const Holder& holder : holders) {
    TemporaryUsage not_its_own;
    not_its_own.remove(holder.needs);
    const Admission& held = holder.hold().admission;
    Counts counts;
    for (const PodSetAssignment& assigned : held.pod_set_assignments) {
      counts.push_back(assigned.count.value_or(0));
    }
    const Contender contender{books, *holder.queue, *holder.unit};
    const Judgement afresh = judge_at(contender, counts);
    if (afresh.verdict == Verdict::Fit) {
      return reservation(books, *holder.unit, to_admission(contender, afresh.assignment));
    }
    if (fits(holder.needs, UsageKind::Committed)) return reservation(books, *holder.unit, held);
    only_older.add(holder.needs, UsageKind::Committed);
  }
  return std::nullopt;
}

bool fits_once_victims_left(const Judgement& judgement) {
  TemporaryUsage gone;
  for (const Victim& victim : judgement.victims) gone.remove(victim.usage);
  return fits(judgement.assignment.needs, UsageKind::Planned);
}

Decision act_on(const Books& books, const Entry& entry) {
  Admission admission =
      to_admission({books, *entry.queue, *entry.unit}, entry.judgement.assignment);
  if (entry.judgement.verdict == Verdict::Fit) {
    return reservation(books, *entry.unit, std::move(admission));
  }
  Decision decision{Decision::Action::Preempt, entry.unit, std::move(admission)};
  for (const Victim& victim : entry.judgement.victims) {
    decision.victims.push_back({victim.candidate.unit, victim.candidate.is_hold, victim.reason});
  }
  return decision;
}

// Leaves out entries that cannot go first, since judging one for each queue of a large tree would
// be most of a round's cost. The lowest rank is sure to go first unless there is fair sharing or a
// blocked head, which only StrictFIFO puts forward. Empty if the budget has run out.
std::optional<std::vector<Entry>> gather_entries(const Books& books, const CohortTree& tree,
                                                 Budget& budget) {
  std::vector<Entry> entries;
  std::optional<Rank> lowest;
  bool lowest_wins = !books.settings().fair_sharing;
  for (const bool strict : {true, false}) {
    for (const TreeQueue& queue : tree.queues()) {
      if (!queue.active || queue.book->external ||
          (queue.spec->queueing_strategy == QueueingStrategy::StrictFIFO) != strict)
        continue;
      if (!strict && lowest_wins && lowest && !might_outrank(books, queue, *lowest)) continue;
      Offer offer = offer_of(books, queue, budget);
      if (offer.unfinished) return std::nullopt;
      if (!offer.entry) continue;
      const Entry& entry = entries.emplace_back(std::move(*offer.entry));
      lowest = std::min(lowest.value_or(rank_of(entry)), rank_of(entry));
      lowest_wins = lowest_wins && entry.judgement.can_act();
    }
  }
  return entries;
}

Decision choose_among(const Books& books, std::vector<Entry>& entries) {
  TemporaryUsage shields;
  while (std::ranges::any_of(entries, &Judgement::can_act, &Entry::judgement)) {
    Entry& entry = entries[first_entry(entries, books.settings())];
    if (!entry.judgement.can_act()) {
      shields.add(shield_of(entry));
    } else if (fits_once_victims_left(entry.judgement)) {
      return act_on(books, entry);
    }
    std::swap(entry, entries.back());
    entries.pop_back();
  }
  return {};
}

}  // namespace

Needs shield_of(const Entry& entry) {
  Needs shield;
  if (entry.queue->spec->preemption.reclaim_within_cohort == PreemptionPolicy::Any) return shield;
  const Assignment& assignment = entry.judgement.assignment;
  for (const auto& [cell, amount] : assignment.needs) {
    const Load limit = Load{cell->nominal} + (assignment.level > 0 ? cell->borrowing_limit : 0);
    shield.push_back(
        {cell, static_cast<Amount>(std::clamp<Load>(limit - cell->usage(), 0, amount))});
  }
  return shield;
}

Decision play_round(const Books& books, const CohortTree& tree, Budget& budget) {
  if (const std::vector<Holder> holders = holders_by_age(tree); !holders.empty()) {
    if (const Object* lapsed = first_lapsed_hold(books, holders)) {
      return {Decision::Action::EndHold, lapsed};
    }
    if (std::optional<Decision> decision = serve_holders(books, holders)) return *decision;
  }
  std::optional<std::vector<Entry>> entries = gather_entries(books, tree, budget);
  if (!entries) return {Decision::Action::Unfinished};
  return choose_among(books, *entries);
}

}  // namespace sluice
