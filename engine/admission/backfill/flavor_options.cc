#include "engine/admission/backfill/flavor_options.h"

#include <algorithm>

#include "engine/admission/backfill/plan.h"
#include "engine/admission/eligibility.h"

namespace sluice {

FlavorOptions::FlavorOptions(const Contender& contender) : queue_(contender.queue) {
  queue_.tree->meter().add(Work::Judgement);
  const Settings& settings = contender.books.settings();
  const Demand demand = demand_of(contender.unit, settings.resources);
  for (const PodSetDemand& own : demand) {
    counts_.push_back(own.count_min());
    for (const ResourceAmount& request : own.per_pod) {
      is_empty_ =
          is_empty_ || (request.amount > 0 && own.count_min() > 0 &&
                        !queue_.place_of(request.name) && must_be_covered(request.name, settings));
    }
  }
  for (const GroupOffer& group : queue_.groups) add_group(demand, group);
}

void FlavorOptions::add_group(const Demand& demand, const GroupOffer& group) {
  absl::InlinedVector<std::size_t, 2> users;
  for (std::size_t pod_set = 0; pod_set < demand.size(); ++pod_set) {
    const auto is_asked_for = [&](const Text& resource) {
      return find_named(demand[pod_set].per_pod, resource) != nullptr;
    };
    if (std::ranges::any_of(group.resources, is_asked_for)) users.push_back(pod_set);
  }
  if (users.empty()) return;

  std::vector<Option>& options = by_group_.emplace_back();
  const std::vector<FlavorOffer>& flavors = group.flavors;
  for (std::size_t first = 0; first < flavors.size(); ++first) {
    const auto could_be_there = [&](std::size_t pod_set) {
      Option alone;
      return place(demand[pod_set], pod_set, flavors[first], alone);
    };
    Option option;
    const auto finds_a_flavor = [&](std::size_t pod_set) {
      for (std::size_t i = first; i < first + flavors.size(); ++i) {
        if (place(demand[pod_set], pod_set, flavors[i % flavors.size()], option)) return true;
      }
      return false;
    };
    if (std::ranges::any_of(users, could_be_there) && std::ranges::all_of(users, finds_a_flavor)) {
      options.push_back(std::move(option));
    }
  }
  is_empty_ = is_empty_ || options.empty();
}

bool FlavorOptions::place(const PodSetDemand& own, std::size_t pod_set, const FlavorOffer& flavor,
                          Option& option) const {
  queue_.tree->meter().add(Work::Step);
  if (!is_eligible(*flavor.spec, own.pod_set->pod.placement)) return false;
  decltype(option.picks) picks;
  for (const PairBook* pair : flavor.pairs) {
    Cell& cell = *pair->cell;
    const ResourceAmount* request = find_named(own.per_pod, cell.pair.resource);
    if (request == nullptr) continue;
    const Amount amount = saturating_multiply(request->amount, own.count_min());
    const Amount total = saturating_add(amount_of(option.needs, &cell), amount);
    if (total == unlimited || total > cell.potential ||
        (total > 0 && total > room_in(*queue_.scope, cell, std::nullopt))) {
      return false;
    }
    picks.push_back({pod_set, &cell, amount});
  }
  for (const Assignment::Pick& pick : picks) {
    option.picks.push_back(pick);
    add_need(option.needs, pick.cell, pick.amount);
  }
  return true;
}

std::optional<Assignment> FlavorOptions::first_within(RoomOf room_of) const {
  const auto has_room = [&](const Option& option) {
    queue_.tree->meter().add(Work::Step);
    return std::ranges::all_of(option.needs, [&](const Need& need) {
      return need.amount == 0 || need.amount <= room_of(*need.cell);
    });
  };
  Assignment all{.counts = counts_};
  for (const std::vector<Option>& options : by_group_) {
    const auto option = std::ranges::find_if(options, has_room);
    if (option == options.end()) return std::nullopt;
    all.picks.insert(all.picks.end(), option->picks.begin(), option->picks.end());
    all.needs.insert(all.needs.end(), option->needs.begin(), option->needs.end());
  }
  for (const Need& need : all.needs) {
    all.level = std::max(all.level, borrowing_for(*need.cell, need.amount).level);
  }
  return all;
}

}  // namespace sluice
