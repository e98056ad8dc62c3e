#include "engine/books/backlog.h"

#include <algorithm>

#include "engine/model/check.h"

namespace sluice {
namespace {

// Each round looks at every shape, so units with ever new node selectors must not each get one.
constexpr std::size_t shapes_max = 64;

bool is_searched(const Object& unit) { return !status_of(unit).hold && is_judgeable(unit); }

bool has_shape(const Demand& demand, const Shape& shape) {
  return std::ranges::equal(
      demand, shape.parts, [](const PodSetDemand& own, const Shape::Part& part) {
        return own.pod_set->pod.placement == part.placement &&
               std::ranges::equal(own.per_pod, part.resources, {}, &ResourceAmount::name);
      });
}

}  // namespace

void Backlog::add(const Object& unit, const ResourceSettings& settings) {
  const bool is_new = entries_.insert({order_of(unit), {&unit, file(unit, settings)}}).second;
  SLUICE_CHECK(is_new);
  if (!is_searched(unit)) unsearched_.insert({order_of(unit)});
}

void Backlog::remove(const Object& unit) {
  const auto found = entries_.find(order_of(unit));
  SLUICE_CHECK(found != entries_.end());
  Shape* const shape = found->second.shape;
  (shape != nullptr ? shape->units : unsearched_).erase(found->first);
  entries_.erase(found);
}

bool Backlog::replace(const Object& before, const Object& after) {
  const UnitStatus& was = status_of(before);
  const UnitStatus& is = status_of(after);
  if (before.definition.get() != after.definition.get() || order_of(before) != order_of(after) ||
      is_searched(before) != is_searched(after) || is_evicted(before) != is_evicted(after) ||
      was.has_preempted != is.has_preempted || was.reclaimable_pods != is.reclaimable_pods) {
    return false;
  }
  entries_.at(order_of(after)).unit = &after;
  return true;
}

void Backlog::refile(const ResourceSettings& settings) {
  shapes_.clear();
  for (auto& [order, entry] : entries_) entry.shape = file(*entry.unit, settings);
}

std::size_t Backlog::count_before(QueueOrder order) const {
  std::size_t before = unsearched_.count_before(order);
  for (const auto& shape : shapes_) before += shape->units.count_before(order);
  return before;
}

Shape* Backlog::file(const Object& unit, const ResourceSettings& settings) {
  if (!is_searched(unit)) return nullptr;
  const Demand demand = demand_of(unit, settings);
  Shape& shape = shape_for(demand);
  // Having preempted, or having been preempted, takes candidates away that a twin would have.
  bool exact = !shape.parts.empty() && !status_of(unit).has_preempted && !is_evicted(unit);
  absl::InlinedVector<Amount, 8> sizes;
  for (std::size_t part = 0; part < shape.parts.size(); ++part) {
    exact = exact && !demand[part].pod_set->min_count;
    for (const ResourceAmount& request : demand[part].per_pod) {
      sizes.push_back(saturating_multiply(request.amount, demand[part].count_min()));
    }
  }
  shape.units.insert({order_of(unit), sizes, exact});
  return &shape;
}

Shape& Backlog::shape_for(const Demand& demand) {
  for (const auto& shape : shapes_) {
    if (has_shape(demand, *shape)) return *shape;
  }
  std::erase_if(shapes_, [](const auto& shape) { return shape->units.empty(); });
  if (shapes_.size() >= shapes_max) {
    for (const auto& shape : shapes_) {
      if (shape->parts.empty()) return *shape;
    }
    return *shapes_.emplace_back(std::make_unique<Shape>());
  }
  Shape& shape = *shapes_.emplace_back(std::make_unique<Shape>());
  for (const PodSetDemand& own : demand) {
    Shape::Part& part = shape.parts.emplace_back();
    part.placement = own.pod_set->pod.placement;
    for (const ResourceAmount& request : own.per_pod) part.resources.push_back(request.name);
  }
  return shape;
}

}  // namespace sluice
