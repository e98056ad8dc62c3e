#include "engine/admission/size_filter.h"

#include <algorithm>

#include "engine/admission/assignment.h"
#include "engine/admission/eligibility.h"

namespace sluice {

SizeFilter::SizeFilter(const TreeQueue& queue, const Settings& settings, const Shape& shape)
    : queue_(queue), settings_(settings) {
  std::size_t size = 0;
  for (const Shape::Part& part : shape.parts) {
    add_choices(part, size);
    for (const Text& resource : part.resources) {
      if (must_be_covered(resource, settings) && !queue.place_of(resource))
        uncovered_.push_back(size);
      ++size;
    }
  }
  if (shape.parts.size() > 1) add_totals(shape);
}

void SizeFilter::add_choices(const Shape::Part& part, std::size_t first_size) {
  for (const GroupOffer& group : queue_.groups) {
    if (std::ranges::find_first_of(group.resources, part.resources) == group.resources.end())
      continue;
    Choice& choice = choices_.emplace_back();
    for (const FlavorOffer& flavor : group.flavors) {
      if (!is_eligible(*flavor.spec, part.placement)) continue;
      FlavorRequests& requests = choice.emplace_back();
      for (const PairBook* pair : flavor.pairs) {
        const auto resource = std::ranges::find(part.resources, pair->cell->pair.resource);
        if (resource == part.resources.end()) continue;
        requests.push_back({first_size + (resource - part.resources.begin()),
                            {pair->cell, unused_quota(*pair->cell)}});
      }
    }
  }
}

void SizeFilter::add_totals(const Shape& shape) {
  std::size_t size = 0;
  for (const Shape::Part& part : shape.parts) {
    for (const Text& resource : part.resources) {
      if (queue_.place_of(resource)) totals_[resource].sizes.push_back(size);
      ++size;
    }
  }
  for (auto& [resource, total] : totals_) {
    const TreeQueue::Place place = *queue_.place_of(resource);
    for (const FlavorOffer& flavor : queue_.groups[place.group].flavors) {
      const Cell* cell = flavor.pairs[place.resource]->cell;
      total.sources.push_back({cell, unused_quota(*cell)});
    }
  }
}

bool SizeFilter::might_act(std::span<const Amount> sizes, QueueOrder order) const {
  const bool may_preempt = might_have_victims(order);
  // At least the most that the unit could get of the source, or else at least `enough`.
  const auto ceiling = [&](const Source& source, Amount enough) -> Load {
    if (!may_preempt || enough <= source.unused) return source.unused;
    return ceiling_with_victims(*source.cell, order, enough);
  };
  const auto could_serve = [&](const FlavorRequests& requests) {
    return std::ranges::all_of(requests, [&](const Request& request) {
      return sizes[request.size] <= ceiling(request.source, sizes[request.size]);
    });
  };
  for (const std::size_t size : uncovered_) {
    if (sizes[size] > 0) return false;
  }
  for (const Choice& choice : choices_) {
    if (std::ranges::none_of(choice, could_serve)) return false;
  }
  for (const auto& [resource, total] : totals_) {
    Amount wanted = 0;
    for (const std::size_t size : total.sizes) wanted = saturating_add(wanted, sizes[size]);
    Load offered = 0;
    for (const Source& source : total.sources) offered += ceiling(source, wanted);
    if (wanted > offered) return false;
  }
  return true;
}

int SizeFilter::level_min(std::span<const Amount> sizes, QueueOrder order) const {
  if (queue_.node->parent == nullptr) return 0;
  const auto could_stay_home = [&](const FlavorRequests& requests) {
    return std::ranges::all_of(requests, [&](const Request& request) {
      const Cell& cell = *request.source.cell;
      const Load excess = cell.usage() + sizes[request.size] - cell.nominal;
      return excess <= 0 || excess <= freeable_in(queue_, order, queue_, cell.pair, excess);
    });
  };
  for (const Choice& choice : choices_) {
    if (std::ranges::none_of(choice, could_stay_home)) return queue_.node->parent->height;
  }
  return 0;
}

bool SizeFilter::might_have_victims(QueueOrder order) const {
  const Preemption& policies = queue_.spec->preemption;
  if (policies.reclaim_within_cohort != PreemptionPolicy::Never &&
      std::ranges::any_of(queue_.tree->borrowers(),
                          [&](const TreeQueue* other) { return other != &queue_; })) {
    return true;
  }
  return policies.within_cluster_queue != PreemptionPolicy::Never &&
         std::ranges::any_of(queue_.node->cells, [&](const Cell& cell) {
           return freeable_in(queue_, order, queue_, cell.pair, 1) > 0;
         });
}

Load SizeFilter::ceiling_with_victims(const Cell& cell, QueueOrder order, Amount enough) const {
  const Load unused = available(cell, UsageKind::Planned);
  const Load at_home = freeable_in(queue_, order, queue_, cell.pair, enough - unused);
  Load most = unused + at_home;
  if (most < enough && queue_.spec->preemption.reclaim_within_cohort != PreemptionPolicy::Never) {
    Load reclaiming = right_to_reclaim(cell, at_home);
    if (reclaiming >= enough) {
      reclaiming = most + freeable_elsewhere(queue_, order, cell.pair, enough - most);
    }
    most = std::max(most, reclaiming);
  }
  return std::clamp<Load>(most, 0, cell.potential);
}

// The largest request for which other queues' units can be taken at all.
Load SizeFilter::right_to_reclaim(const Cell& cell, Load freeable_at_home) const {
  if (settings_.fair_sharing ||
      queue_.spec->preemption.borrow_within_cohort.policy != PreemptionPolicy::Never) {
    return cell.potential;
  }
  Load most = cell.nominal - cell.usage() + freeable_at_home;
  for (const QuotaNode* node = cell.node; node->parent != nullptr; node = node->parent) {
    most = std::max(most, room_within(cell, *node));
  }
  return most;
}

}  // namespace sluice
