#include "engine/admission/queue_index.h"

#include <algorithm>

#include "engine/admission/backfill/planner.h"
#include "engine/admission/offer.h"
#include "engine/admission/size_filter.h"

namespace sluice {
namespace {

// A finish changes one queue, and the admission that follows changes another.
constexpr std::size_t unlisted_kept = 2;
// More bounds tell more exactly when a queue can act, and cost more each time that it changes.
constexpr std::size_t bounds_max = 32;
constexpr std::size_t steps_max = 8;

bool is_under_cohort_plan(const TreeQueue& queue) {
  return queue.scope != nullptr && queue.scope->is_cohort();
}

// The units of the class that no other undercuts in both order and time. With the class's own
// bound, an old, long unit would lend its rank to a new, short one.
void add_steps(const SizeClass& size_class, bool is_shortest_first,
               std::vector<SizeTree::Bound>& bounds) {
  const SizeTree::Bound all = size_class.bound();
  const TimedUnit* step = is_shortest_first
                              ? &size_class.by_time.front()
                              : size_class.by_time.lowest_met(no_declared_time.count());
  for (std::size_t count = 1; step != nullptr; ++count) {
    bounds.push_back({step->rank, all.sizes, count < steps_max ? step->time : all.time});
    step = size_class.by_time.lowest_met(Load{bounds.back().time.count()} - 1);
  }
}

std::vector<SizeTree::Bound> bounds_of(const TreeQueue& queue, const Shape& shape,
                                       std::size_t count_max) {
  if (!is_under_cohort_plan(queue) || shape.classes.size() > count_max) {
    return shape.by_order.frontier(count_max, queue.tree->meter());
  }
  std::vector<SizeTree::Bound> bounds;
  for (const auto& [traits, size_class] : shape.classes) {
    add_steps(size_class, queue.scope->is_shortest_first, bounds);
  }
  return bounds;
}

}  // namespace

bool QueueIndex::has_shielding_head(const Settings& settings, const TreeQueue& queue) {
  // In a knockout of several levels, even a head that shields nothing keeps its siblings back.
  return queue.is_strict() &&
         (queue.spec->preemption.reclaim_within_cohort != PreemptionPolicy::Any ||
          (settings.fair_sharing && queue.tree->quota().root().height > 1));
}

bool QueueIndex::catch_up(const Books& books, const Budget& budget) {
  for (const TreeQueue* queue : tree_.changes().queues.take()) {
    if (!queue->takes_part() || std::exchange(places_[queue->node->index].is_unlisted, true))
      continue;
    withdraw(*queue);
    unlisted_.push_back(queue);
  }
  while (unlisted_.size() > unlisted_kept) {
    const TreeQueue& queue = *unlisted_.front();
    if (!list(books, queue, /*is_idle=*/false, budget)) return false;
    places_[queue.node->index].is_unlisted = false;
    unlisted_.pop_front();
    if (budget.is_spent()) break;
  }
  return unlisted_.size() <= unlisted_kept;
}

const RankedQueue* QueueIndex::first_met(std::size_t cohort) const {
  const QuotaNode& node = tree_.quota().nodes()[cohort];
  const RankedQueue* first = nullptr;
  for (const auto& [signal, queues] : cohorts_.at(cohort).by_signal) {
    tree_.meter().add(Work::Step);
    first = Queues::lower(first, queues.lowest_met(read_signal(tree_, node, signal)));
  }
  for (const auto& [signal, amounts] : cohorts_.at(cohort).by_amount) {
    const Load level = read_signal(tree_, node, signal);
    for (const auto& [amount, queues] : amounts) {
      tree_.meter().add(Work::Step);
      if (amount > level) break;
      const Duration allowed = time_allowed(tree_, node, signal.pair, amount);
      first = Queues::lower(first, queues.lowest_met(allowed.count()));
    }
  }
  return first;
}

void QueueIndex::unlist(const TreeQueue& queue) {
  withdraw(queue);
  places_[queue.node->index].is_unlisted = true;
  unlisted_.push_front(&queue);
}

void QueueIndex::list_as_idle(const Books& books, const TreeQueue& queue) {
  withdraw(queue);
  // It has just been searched, so its indexes are current and need no budget.
  list(books, queue, /*is_idle=*/true, Budget(books.meter(), 0));
}

void QueueIndex::withdraw(const TreeQueue& queue) {
  Place& place = places_[queue.node->index];
  if (place.listings.empty() && !place.head) return;
  Cohort& cohort = cohorts_.at(queue.node->parent->index);
  tree_.meter().add(Work::Visit, place.listings.size());
  for (const Listing& listing : place.listings) {
    const auto erase_from = [&](auto& map, const auto& key) {
      const auto queues = map.find(key);
      queues->second.erase(listing.key);
      if (queues->second.empty()) map.erase(queues);
    };
    const Trigger& trigger = listing.trigger;
    trigger.time ? erase_from(cohort.by_amount.at(trigger.signal), trigger.threshold)
                 : erase_from(cohort.by_signal, trigger.signal);
  }
  place.listings.clear();
  if (place.head) cohort.heads.erase({*place.head, queue.node->index});
  place.head.reset();
}

bool QueueIndex::list(const Books& books, const TreeQueue& queue, bool is_idle,
                      const Budget& budget) {
  tree_.meter().add(Work::Visit);
  const std::optional<Indexes> indexes = indexes_of(books, queue, budget);
  if (!indexes) return false;
  if (queue.is_strict()) {
    const WaitingUnit* head = head_of(books, queue);
    const Shape* shape = head != nullptr ? head->size_class->shape : nullptr;
    if (shape != nullptr) list_shape(books, queue, *shape, {head->size_class->bound()}, is_idle);
    return true;
  }

  std::vector<const Shape*> shapes;
  for (const IndexInLine& each : *indexes) {
    for (const auto& shape : each.index->shapes()) {
      if (!shape->by_order.empty()) shapes.push_back(shape.get());
    }
  }
  if (shapes.size() > bounds_max) {
    // A shape without parts stands for any.
    const auto first = [](const Shape* shape) { return shape->by_order.bound().order; };
    list_shape(books, queue, {}, {{first(std::ranges::min(shapes, {}, first))}}, is_idle);
    return true;
  }
  for (const Shape* shape : shapes) {
    list_shape(books, queue, *shape, bounds_of(queue, *shape, bounds_max / shapes.size()), is_idle);
  }
  return true;
}

void QueueIndex::list_shape(const Books& books, const TreeQueue& queue, const Shape& shape,
                            const std::vector<SizeTree::Bound>& frontier, bool is_idle) {
  const Plan* plan = is_under_cohort_plan(queue) ? Planner::of(queue).plan() : nullptr;
  const SizeFilter filter(queue, books.settings(), shape.parts, plan);
  for (const SizeTree::Bound& units : frontier) {
    std::optional<Triggers> triggers = filter.triggers_for(units);
    if (!triggers && is_idle) filter.add_version_triggers(triggers.emplace());
    if (!triggers) triggers = {Trigger{}};
    const Rank rank = filter.rank_min(units);
    for (const Trigger& trigger : *triggers) add(queue, trigger, rank);
    if (has_shielding_head(books.settings(), queue)) {
      places_[queue.node->index].head = rank;
      cohorts_[queue.node->parent->index].heads[{rank, queue.node->index}] = &queue;
    }
  }
}

void QueueIndex::add(const TreeQueue& queue, const Trigger& trigger, const Rank& rank) {
  std::vector<Listing>& listings = places_[queue.node->index].listings;
  tree_.meter().add(Work::Visit);
  if (std::ranges::any_of(listings, [&](const Listing& known) {
        return known.trigger.signal == trigger.signal &&
               known.trigger.threshold <= trigger.threshold && known.trigger.time <= trigger.time &&
               known.rank <= rank;
      })) {
    return;
  }
  Cohort& cohort = cohorts_[queue.node->parent->index];
  Queues& queues = trigger.time ? cohort.by_amount[trigger.signal][trigger.threshold]
                                : cohort.by_signal[trigger.signal];
  const Queues::Key key{trigger.time ? trigger.time->count() : trigger.threshold, ++last_key_};
  listings.push_back({trigger, key, rank});
  queues.insert(key, {rank, &queue});
}

}  // namespace sluice
