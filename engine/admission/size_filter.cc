#include "engine/admission/size_filter.h"

#include <algorithm>

#include "engine/admission/assignment.h"
#include "engine/admission/eligibility.h"

namespace sluice {
namespace {

class SizeFilter {
 public:
  SizeFilter(const TreeQueue& queue, const Settings& settings, QueueOrder order)
      : queue_(queue), settings_(settings), order_(order), may_preempt_(might_have_victims()) {}

  bool passes(const Shape& shape, std::span<const Amount> sizes) const {
    Amounts totals;
    for (const Shape::Part& part : shape.parts) {
      if (!part_passes(part, sizes.first(part.resources.size()))) return false;
      for (std::size_t i = 0; shape.parts.size() > 1 && i < part.resources.size(); ++i) {
        add_to(totals, part.resources[i], sizes[i]);
      }
      sizes = sizes.subspan(part.resources.size());
    }
    return std::ranges::all_of(totals, [&](const auto& total) { return total_passes(total); });
  }

 private:
  bool might_have_victims() const {
    const Preemption& policies = queue_.spec->preemption;
    if (policies.reclaim_within_cohort != PreemptionPolicy::Never &&
        std::ranges::any_of(queue_.tree->borrowers(),
                            [&](const TreeQueue* other) { return other != &queue_; })) {
      return true;
    }
    return policies.within_cluster_queue != PreemptionPolicy::Never &&
           std::ranges::any_of(queue_.node->cells, [&](const Cell& cell) {
             return freeable_in(queue_, order_, queue_, cell.pair, 1) > 0;
           });
  }

  // At least the most that the unit could get of the cell, or else at least `enough`.
  Load ceiling(const Cell& cell, Amount enough) const {
    if (!may_preempt_) return std::max<Load>(0, available(cell, Picture::Committed));
    const Load unused = available(cell, Picture::Planned);
    const Load at_home = freeable_in(queue_, order_, queue_, cell.pair, enough - unused);
    Load most = unused + at_home;
    if (most < enough && queue_.spec->preemption.reclaim_within_cohort != PreemptionPolicy::Never) {
      Load reclaiming = right_to_reclaim(cell, at_home);
      if (reclaiming >= enough) {
        reclaiming = most + freeable_elsewhere(queue_, order_, cell.pair, enough - most);
      }
      most = std::max(most, reclaiming);
    }
    return std::clamp<Load>(most, 0, cell.potential);
  }

  // The largest request for which other queues' units can be taken at all.
  Load right_to_reclaim(const Cell& cell, Load freeable_at_home) const {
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

  bool part_passes(const Shape::Part& part, std::span<const Amount> sizes) const {
    struct Request {
      TreeQueue::Place place;
      Amount size;
    };
    absl::InlinedVector<Request, 4> requests;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (const auto place = queue_.place_of(part.resources[i])) {
        requests.push_back({*place, sizes[i]});
      } else if (sizes[i] > 0 && must_be_covered(part.resources[i], settings_)) {
        return false;
      }
    }
    for (std::size_t group = 0; group < queue_.groups.size(); ++group) {
      const auto is_here = [&](const Request& request) { return request.place.group == group; };
      const auto could_serve = [&](const FlavorOffer& flavor) {
        return is_eligible(*flavor.spec, part.placement) &&
               std::ranges::all_of(requests, [&](const Request& request) {
                 return !is_here(request) ||
                        request.size <=
                            ceiling(*flavor.pairs[request.place.resource]->cell, request.size);
               });
      };
      if (std::ranges::any_of(requests, is_here) &&
          std::ranges::none_of(queue_.groups[group].flavors, could_serve)) {
        return false;
      }
    }
    return true;
  }

  // Pod sets that each fit alone may still be too much together, however they are spread.
  bool total_passes(const ResourceAmount& total) const {
    const auto place = queue_.place_of(total.name);
    if (!place) return true;
    Load sum = 0;
    for (const FlavorOffer& flavor : queue_.groups[place->group].flavors) {
      sum += ceiling(*flavor.pairs[place->resource]->cell, total.amount);
    }
    return total.amount <= sum;
  }

  const TreeQueue& queue_;
  const Settings& settings_;
  QueueOrder order_;
  bool may_preempt_;
};

}  // namespace

bool might_act_in(const TreeQueue& queue, const Settings& settings, const Shape& shape,
                  std::span<const Amount> sizes, QueueOrder order) {
  return SizeFilter(queue, settings, order).passes(shape, sizes);
}

}  // namespace sluice
