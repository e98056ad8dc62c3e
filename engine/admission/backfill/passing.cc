#include "engine/admission/backfill/passing.h"

#include "engine/admission/size_filter.h"

namespace sluice {
namespace {

class PassingSearch {
 public:
  PassingSearch(const Books& books, const TreeQueue& queue, const Plan* plan)
      : books_(books), queue_(queue), plan_(plan), by_time_(queue.scope->is_shortest_first) {}

  // False if the budget runs out.
  bool search(Shape& shape, const Budget& budget) {
    if (shape.by_order.empty()) return true;
    const SizeFilter filter(queue_, books_.settings(), shape.parts, plan_);
    const auto might_act = [&](const SizeTree::Bound& units) { return filter.might_act(units); };
    const auto wins = [&](TryOrder order) { return would_win(order); };
    const auto try_one = [&](const SizeClass* size_class) {
      return try_class(*size_class, filter);
    };
    return shape.by_order.best({filter.version(), by_time_, might_act, wins, try_one},
                               books_.meter(), budget);
  }

  std::optional<Entry>& found() { return found_; }

 private:
  bool would_win(TryOrder order) const { return !found_ || order < found_order_; }

  // Only two of its units matter: the first, and the first that ends in time.
  bool try_class(const SizeClass& size_class, const SizeFilter& filter) {
    const ThresholdMap<TimedUnit>& units = size_class.by_time;
    const TimedUnit* first = by_time_ ? &units.front() : units.lowest_met(no_declared_time.count());
    if (try_unit(*first, filter)) return true;
    if (plan_ == nullptr || first->time <= plan_->time_left()) return false;
    const TimedUnit* in_time = units.lowest_met(plan_->time_left().count());
    return in_time != nullptr && try_unit(*in_time, filter);
  }

  // False if it is known that it cannot act.
  bool try_unit(const TimedUnit& unit, const SizeFilter& filter) {
    const TryOrder order(unit.rank, by_time_ ? unit.time : Duration());
    if (!would_win(order)) return true;
    if (!filter.might_act({unit.rank, unit.waiting->size_class->bound().sizes, unit.time})) {
      return false;
    }
    Judgement judgement = judge_beside(plan_, {books_, queue_, *unit.waiting->unit});
    if (!judgement.can_act()) return false;
    found_ = Entry{&queue_, unit.waiting->unit, std::move(judgement),
                   queue_.scope->ranks_by_time() ? unit.time : Duration()};
    found_order_ = order;
    return true;
  }

  const Books& books_;
  const TreeQueue& queue_;
  const Plan* plan_;
  bool by_time_;
  std::optional<Entry> found_;
  TryOrder found_order_;
};

}  // namespace

Judgement judge_beside(const Plan* plan, const Contender& contender) {
  if (plan == nullptr) return judge(contender);
  if (declared_time(contender.unit) <= plan->time_left()) {
    if (Judgement judgement = judge(contender); judgement.can_act()) return judgement;
  }
  // Also for one that ends in time, so that a unit never does better for being longer.
  return judge({contender.books, contender.queue, contender.unit, plan});
}

Offer passing_offer(const Books& books, const TreeQueue& queue, const Plan* plan,
                    const Budget& budget) {
  const std::optional<Indexes> indexes = indexes_of(books, queue, budget);
  if (!indexes) return {.unfinished = true};
  PassingSearch search(books, queue, plan);
  double usage = 0;
  for (const IndexInLine& each : *indexes) {
    if (search.found() && each.usage > usage) break;
    usage = each.usage;
    books.meter().add(Work::Step, each.index->shapes().size());
    for (const auto& shape : each.index->shapes()) {
      if (!search.search(*shape, budget)) return {.unfinished = true};
    }
  }
  return {std::move(search.found())};
}

}  // namespace sluice
