#include "tests/engine/plain_round.h"

#include <algorithm>
#include <list>

#include "engine/admission/backfill/flavor_options.h"
#include "engine/admission/backfill/passing.h"
#include "engine/admission/eligibility.h"

namespace sluice::test {
namespace {

struct PlainHolder {
  const TreeQueue* queue;
  const Object* unit;
  Needs needs;

  const Hold& hold() const { return *status_of(*unit).hold; }
};

bool is_open_to(const Books& books, const TreeQueue& queue, const Object& unit) {
  const LocalQueueBook& local = *books.forest().find_local_queue(local_queue_of(unit));
  return queue.active && !queue.book->external && local.cluster_queue == queue.book &&
         local.is_running() && selects_namespace(*queue.book, unit.key().ns, books.objects());
}

bool qualifies(const Books& books, const PlainHolder& holder) {
  const Object& unit = *holder.unit;
  if (!is_ready(unit) || !is_judgeable(unit) || !is_open_to(books, *holder.queue, unit))
    return false;
  for (const PodSetAssignment& assigned : holder.hold().admission.pod_set_assignments) {
    for (const auto& [resource, flavor] : assigned.flavors) {
      if (!holder.queue->lists({flavor, resource}) ||
          !is_eligible(books.objects().find(Kind::ResourceFlavor, flavor)->spec_as<FlavorSpec>(),
                       find_named(spec_of(unit).pod_sets, assigned.name)->pod.placement)) {
        return false;
      }
    }
  }
  return true;
}

const Object* first_lapsed(const Books& books, const std::vector<PlainHolder>& holders) {
  for (const PlainHolder& holder : holders) {
    if (!qualifies(books, holder)) return holder.unit;
  }
  TemporaryUsage only_older;
  for (const PlainHolder& holder : holders) only_older.remove(holder.needs);
  for (const PlainHolder& holder : holders) {
    if (!fits(holder.needs, UsageKind::Planned)) return holder.unit;
    only_older.add(holder.needs);
  }
  return nullptr;
}

std::optional<Decision> first_served(const Books& books, const std::vector<PlainHolder>& holders) {
  TemporaryUsage only_older;
  for (const PlainHolder& holder : holders) only_older.remove(holder.needs, UsageKind::Committed);
  for (const PlainHolder& holder : holders) {
    TemporaryUsage not_its_own;
    not_its_own.remove(holder.needs);
    PassOptions options;
    for (const auto& assigned : holder.hold().admission.pod_set_assignments) {
      options.counts.push_back(*assigned.count);
    }
    const Contender contender{books, *holder.queue, *holder.unit};
    const Assignment afresh =
        assign_flavors(contender, demand_of(*holder.unit, books.settings().resources), options);
    if (holder.queue->scope == nullptr && !afresh.misfit && afresh.contested.empty()) {
      return Decision{Decision::Action::Reserve, holder.unit, to_admission(contender, afresh)};
    }
    if (fits(holder.needs, UsageKind::Committed)) {
      return Decision{Decision::Action::Reserve, holder.unit, holder.hold().admission};
    }
    only_older.add(holder.needs, UsageKind::Committed);
  }
  return std::nullopt;
}

std::optional<Entry> plain_offer(const Books& books, const TreeQueue& queue) {
  for (const Object* unit : plain_line(books, queue)) {
    if (!is_ready(*unit) || !is_open_to(books, queue, *unit)) continue;
    Judgement judgement = status_of(*unit).hold ? Judgement{} : judge({books, queue, *unit});
    if (queue.is_strict() && judgement.verdict == Verdict::NoFit) break;
    if (queue.is_strict() || judgement.can_act()) return Entry{&queue, unit, std::move(judgement)};
  }
  return std::nullopt;
}

// The entries of a scope of backfill, with its plan worked out from nothing.
class PlainBackfill {
 public:
  PlainBackfill(const Books& books, const BackfillScope& scope, Timestamp now)
      : books_(books), scope_(scope), now_(now) {}

  void add_entries(std::list<Entry>& entries) {
    std::optional<Plan> plan;
    if (std::optional<Entry> head = find_head()) {
      const Contender contender{books_, *head->queue, *head->unit};
      const FlavorOptions options(contender);
      head->judgement = judge(contender);
      const std::optional<Assignment> at_once = options.first_within(
          [](const Cell& cell) { return available(cell, UsageKind::Committed); });
      if (!head->judgement.can_act() && at_once) head->judgement = {Verdict::Fit, *at_once};
      if (head->judgement.can_act()) return entries.push_back(*head);
      plan = plan_for(*head, options);
    }
    for (const TreeQueue* queue : scope_.queues) {
      if (auto entry = first_to_pass(*queue, plan ? &*plan : nullptr)) entries.push_back(*entry);
    }
  }

 private:
  std::vector<const Object*> contenders_in(const TreeQueue& queue) const {
    std::vector<const Object*> line = plain_line(books_, queue);
    std::erase_if(line, [&](const Object* unit) {
      return !is_ready(*unit) || !is_open_to(books_, queue, *unit) || status_of(*unit).hold ||
             !is_judgeable(*unit);
    });
    return line;
  }

  std::optional<Entry> find_head() const {
    std::optional<Entry> head;
    for (const TreeQueue* queue : scope_.queues) {
      for (const Object* unit : contenders_in(*queue)) {
        if (FlavorOptions({books_, *queue, *unit}).empty()) continue;
        if (!head || order_of(*unit) < order_of(*head->unit)) head = Entry{queue, unit};
        break;
      }
    }
    return head;
  }

  // It also takes the real planner's picture of the future out, and puts the present in.
  std::map<PlannedEnd, Needs> all_ends() {
    std::map<PlannedEnd, Needs> ends;
    for (const TreeQueue* queue : scope_.queues) {
      for (Cell& cell : queue->node->cells) {
        future_.remove({{&cell, saturate(cell.usage(UsageKind::AtPlan))}}, UsageKind::AtPlan);
      }
      const auto add = [&](const Object& unit, const Admission& admission) {
        future_.add(ends[planned_end(unit)] = queue->needs_of(charge_of(unit, admission)),
                    UsageKind::AtPlan);
      };
      for (const auto& [at, unit] : queue->book->reserved) add(*unit, *status_of(*unit).admission);
      for (const auto& [at, unit] : queue->book->holds)
        add(*unit, status_of(*unit).hold->admission);
    }
    return ends;
  }

  Plan plan_for(const Entry& head, const FlavorOptions& options) {
    const auto fit = [&] {
      return options.first_within(
          [&](const Cell& cell) { return room_in(scope_, cell, UsageKind::AtPlan); });
    };
    Plan plan{&scope_, head.queue, head.unit, {}, {}, now_};
    for (const auto& [end, needs] : all_ends()) {
      if (fit() && (!end.is_declared() || end.time != plan.after.time)) break;
      future_.remove(needs, UsageKind::AtPlan);
      plan.after = end;
    }
    const Assignment chosen = fit().value();
    for (const Need& need : chosen.needs) {
      if (need.amount > 0) plan.needs.push_back(need);
    }
    future_.add(plan.needs, UsageKind::AtPlan);
    return plan;
  }

  std::optional<Entry> first_to_pass(const TreeQueue& queue, const Plan* plan) const {
    std::map<std::pair<double, TryOrder>, const Object*> sorted;
    for (const Object* unit : contenders_in(queue)) {
      const LocalQueueBook& local = *books_.forest().find_local_queue(local_queue_of(*unit));
      const Duration time = scope_.is_shortest_first ? declared_time(*unit) : Duration();
      sorted[{place_in_line(books_, queue, local, {}).usage, {order_of(*unit), time}}] = unit;
    }
    for (const auto& [place, unit] : sorted) {
      const Judgement judgement = judge_beside(plan, {books_, queue, *unit});
      const Duration time = scope_.is_cohort() ? place.second.time : Duration();
      if (judgement.can_act()) return Entry{&queue, unit, judgement, time};
    }
    return std::nullopt;
  }

  const Books& books_;
  const BackfillScope& scope_;
  Timestamp now_;
  TemporaryUsage future_;
};

const Entry* knockout_below(const QuotaNode& node, const std::list<Entry>& entries) {
  for (const Entry& entry : entries) {
    if (entry.queue->node == &node) return &entry;
  }
  const Entry* winner = nullptr;
  std::tuple<bool, Share, TryOrder> lowest;
  for (const QuotaNode* child : node.children) {
    const Entry* entry = knockout_below(*child, entries);
    if (entry == nullptr) continue;
    const Needs& needs = entry->judgement.assignment.needs;
    TemporaryUsage admitted;
    admitted.add(needs);
    const bool borrows = std::ranges::any_of(needs, [&](const Need& need) {
      return need.amount > 0 && child->find(need.cell->pair)->is_over();
    });
    const std::tuple score(borrows, share_of(*child), entry->order());
    if (winner == nullptr || score < lowest) {
      winner = entry;
      lowest = score;
    }
  }
  return winner;
}

Decision plain_choice(const Books& books, const CohortTree& tree, std::list<Entry> entries) {
  TemporaryUsage shields;
  while (!entries.empty()) {
    const Entry& entry = books.settings().fair_sharing
                             ? *knockout_below(tree.quota().root(), entries)
                             : *std::ranges::min_element(entries, {}, [](const Entry& each) {
                                 return std::pair(each.judgement.assignment.level, each.order());
                               });
    const Judgement& judgement = entry.judgement;
    if (judgement.can_act()) {
      TemporaryUsage gone;
      Decision decision{
          judgement.verdict == Verdict::Fit ? Decision::Action::Reserve : Decision::Action::Preempt,
          entry.unit, to_admission({books, *entry.queue, *entry.unit}, judgement.assignment)};
      for (const Victim& victim : judgement.victims) {
        gone.remove(victim.usage);
        decision.victims.push_back({victim.candidate.unit});
      }
      if (fits(judgement.assignment.needs, UsageKind::Planned)) return decision;
    } else {
      shields.add(shield_of(entry));
    }
    entries.remove_if([&](const Entry& each) { return &each == &entry; });
  }
  return {};
}

}  // namespace

std::vector<const Object*> plain_line(const Books& books, const TreeQueue& queue) {
  std::map<LinePlace, const Object*> sorted;
  for (const auto& [key, local] : queue.book->local_queues) {
    if (!local->is_running()) continue;
    for (const WaitingUnits* units : {&local->ready.units(), &std::as_const(local->backing_off)}) {
      for (const auto& [order, waiting] : *units) {
        sorted[place_in_line(books, queue, *local, order)] = waiting.unit;
      }
    }
  }
  std::vector<const Object*> line;
  line.reserve(sorted.size());
  for (const auto& [place, unit] : sorted) line.push_back(unit);
  return line;
}

Decision plain_round(const Books& books, CohortTree& tree, Timestamp now) {
  std::vector<PlainHolder> holders;
  for (const TreeQueue& queue : tree.queues()) {
    for (const auto& [taken_at, unit] : queue.book->holds) {
      holders.push_back(
          {&queue, unit, queue.needs_of(charge_of(*unit, status_of(*unit).hold->admission))});
    }
  }
  std::ranges::sort(holders, {}, [](const PlainHolder& holder) { return holder.hold().taken_at; });
  if (const Object* lapsed = first_lapsed(books, holders)) {
    return {.action = Decision::Action::EndHolds, .victims = {{lapsed}}};
  }
  if (std::optional<Decision> served = first_served(books, holders)) return *served;
  std::list<Entry> entries;
  for (const BackfillScope& scope : tree.scopes()) {
    PlainBackfill(books, scope, now).add_entries(entries);
  }
  for (const TreeQueue& queue : tree.queues()) {
    if (queue.scope != nullptr) continue;
    if (std::optional<Entry> entry = plain_offer(books, queue))
      entries.push_back(std::move(*entry));
  }
  return plain_choice(books, tree, std::move(entries));
}

}  // namespace sluice::test
