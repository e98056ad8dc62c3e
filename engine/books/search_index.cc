#include "engine/books/search_index.h"

#include <algorithm>

#include "engine/books/backlog.h"

namespace sluice {
namespace {

// A search looks at every shape, so units with ever new node selectors must not each get one.
constexpr std::size_t shapes_max = 512;

bool is_searched(const Object& unit) { return !status_of(unit).hold && is_judgeable(unit); }

bool has_shape(const Demand& demand, const Shape& shape) {
  return std::ranges::equal(
      demand, shape.parts, [](const PodSetDemand& own, const ShapePart& part) {
        return own.pod_set->pod.placement == part.placement &&
               std::ranges::equal(own.per_pod, part.resources, {}, &ResourceAmount::name);
      });
}

// All that a judgement reads of a unit, but for its shape and its arrival.
SizeClass::Traits traits_of(const Object& unit, const Demand& demand) {
  SizeClass::Traits traits;
  for (const PodSetDemand& own : demand) {
    for (const ResourceAmount& request : own.per_pod) {
      traits.push_back(saturating_multiply(request.amount, own.count_min()));
    }
  }
  traits.push_back(priority_of(unit));
  traits.push_back((status_of(unit).has_preempted ? 1 : 0) + (was_preempted(unit) ? 2 : 0));
  for (const PodSetDemand& own : demand) {
    if (!own.pod_set->min_count) continue;
    traits.insert(traits.end(),
                  {&own - demand.data(), own.count, own.pod_set->count, *own.pod_set->min_count});
  }
  return traits;
}

// No other unit has these traits, since no count is negative.
SizeClass::Traits made_unique(SizeClass::Traits traits, const Object& unit) {
  traits.push_back(-1 - static_cast<std::int64_t>(number(order_of(unit).position)));
  return traits;
}

ThresholdMap<TimedUnit>::Key time_key(const Object& unit) {
  return {declared_time(unit).count(), number(order_of(unit).position)};
}

// After a unit has come or gone.
void move_in_shape(SizeClass& size_class, const SizeTree::Bound& before) {
  const SizeTree::Bound after = size_class.bound();
  if (after.order == before.order && after.time == before.time) return;
  size_class.shape->by_order.erase(before.order);
  size_class.shape->by_order.insert(after, size_class);
}

}  // namespace

SizeTree::Bound SizeClass::bound() const {
  return {units.begin()->first,
          {traits->data(), shape->size_count},
          by_time.empty() ? Duration() : by_time.front().time};
}

void SearchIndex::add(WaitingUnit& waiting) {
  std::optional<Party> party = party_of(*waiting.unit, rules_, settings_);
  if (!party) return add_here(waiting);
  std::unique_ptr<SearchIndex>& part = parts_[*std::move(party)];
  if (!part) part = std::make_unique<SearchIndex>(settings_, filing_);
  part->add_here(waiting);
}

void SearchIndex::add_here(WaitingUnit& waiting) {
  const Object& unit = *waiting.unit;
  if (!is_searched(unit)) {
    waiting.size_class = &unsearched_;
    unsearched_.units.emplace(order_of(unit), &waiting);
    return;
  }
  const Demand demand = demand_of(unit, settings_);
  Shape& shape = shape_for(demand);
  SizeClass::Traits traits = shape.parts.empty() ? SizeClass::Traits() : traits_of(unit, demand);
  if (shape.parts.empty() || filing_ == Filing::EachApart) traits = made_unique(traits, unit);
  add_to(shape, std::move(traits), waiting, filing_);
}

void SearchIndex::add_to(Shape& shape, SizeClass::Traits traits, WaitingUnit& waiting,
                         Filing filing) {
  const auto [place, is_new] = shape.classes.try_emplace(std::move(traits));
  SizeClass& size_class = place->second;
  size_class.shape = &shape;
  size_class.traits = &place->first;
  waiting.size_class = &size_class;
  const SizeTree::Bound before = is_new ? SizeTree::Bound() : size_class.bound();
  const Object& unit = *waiting.unit;
  size_class.units.emplace(order_of(unit), &waiting);
  if (filing != Filing::BySize) {
    size_class.by_time.insert(time_key(unit), {order_of(unit), declared_time(unit), &waiting});
  }
  is_new ? shape.by_order.insert(size_class.bound(), size_class)
         : move_in_shape(size_class, before);
}

void SearchIndex::remove(WaitingUnit& waiting) {
  SizeClass* const size_class = std::exchange(waiting.size_class, nullptr);
  if (size_class == nullptr) return;
  Shape* const shape = size_class->shape;
  const SizeTree::Bound before = shape != nullptr ? size_class->bound() : SizeTree::Bound();
  size_class->units.erase(order_of(*waiting.unit));
  if (shape == nullptr) return;
  if (!size_class->by_time.empty()) size_class->by_time.erase(time_key(*waiting.unit));
  if (!size_class->units.empty()) return move_in_shape(*size_class, before);
  shape->by_order.erase(before.order);
  shape->classes.erase(shape->classes.find(*size_class->traits));
}

void SearchIndex::split_first(SizeClass& size_class) {
  WaitingUnit& first = *size_class.units.begin()->second;
  Shape& shape = *size_class.shape;
  SizeClass::Traits traits = made_unique(*size_class.traits, *first.unit);
  remove(first);
  add_to(shape, std::move(traits), first, Filing::BySize);
}

bool SearchIndex::files_alike(const Object& before, const Object& after) {
  const UnitStatus& was = status_of(before);
  const UnitStatus& is = status_of(after);
  return before.definition.get() == after.definition.get() && order_of(before) == order_of(after) &&
         is_searched(before) == is_searched(after) &&
         was_preempted(before) == was_preempted(after) && was.has_preempted == is.has_preempted &&
         was.reclaimable_pods == is.reclaimable_pods &&
         was.accumulated_past_execution_time_seconds == is.accumulated_past_execution_time_seconds;
}

bool SearchIndex::catch_up(WorkMeter& meter, const Budget& budget) {
  std::erase_if(parts_, [](const auto& part) { return part.second->first() == nullptr; });
  while (!is_current()) {
    moving_.back()->move_next();
    meter.add(Work::Visit);
    if (budget.is_spent()) break;
  }
  return is_current();
}

const SizeClass* SearchIndex::first() const {
  const SizeClass* first = unsearched_.units.empty() ? nullptr : &unsearched_;
  for (const auto& shape : shapes_) {
    if (shape->by_order.empty()) continue;
    if (first == nullptr || shape->by_order.bound().order < first->units.begin()->first) {
      first = &shape->by_order.front();
    }
  }
  return first;
}

Shape& SearchIndex::shape_for(const Demand& demand) {
  for (const auto& shape : shapes_) {
    if (has_shape(demand, *shape)) return *shape;
  }
  std::erase_if(shapes_, [](const auto& shape) { return shape->classes.empty(); });
  if (shapes_.size() >= shapes_max) {
    for (const auto& shape : shapes_) {
      if (shape->parts.empty()) return *shape;
    }
    return *shapes_.emplace_back(std::make_unique<Shape>());
  }
  Shape& shape = *shapes_.emplace_back(std::make_unique<Shape>());
  for (const PodSetDemand& own : demand) {
    ShapePart& part = shape.parts.emplace_back();
    part.placement = own.pod_set->pod.placement;
    for (const ResourceAmount& request : own.per_pod) part.resources.push_back(request.name);
    shape.size_count += own.per_pod.size();
  }
  return shape;
}

}  // namespace sluice
