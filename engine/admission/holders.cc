#include "engine/admission/holders.h"

#include <algorithm>
#include <queue>

#include "engine/admission/assignment.h"
#include "engine/admission/eligibility.h"

namespace sluice {
namespace {

// Finding those without room means going through all holds, so several are ended at a time.
constexpr std::size_t lapsed_max = 128;

bool is_still_offered(const Books& books, const TreeQueue& queue, const Object& unit) {
  const LocalQueueBook* local = books.forest().find_local_queue(local_queue_of(unit));
  if (!queue.takes_part() || local->cluster_queue != queue.book || !local->is_open) {
    return false;
  }
  for (const PodSetAssignment& assigned : status_of(unit).hold->admission.pod_set_assignments) {
    const PodSet& pod_set = *find_named(spec_of(unit).pod_sets, assigned.name);
    for (const auto& [resource, flavor] : assigned.flavors) {
      if (!queue.lists({flavor, resource})) return false;
      const Object& object = *books.objects().find(Kind::ResourceFlavor, flavor);
      if (!is_eligible(object.spec_as<FlavorSpec>(), pod_set.pod.placement)) return false;
    }
  }
  return true;
}

Counts held_counts(const Object& unit) {
  Counts counts;
  for (const PodSetAssignment& assigned : status_of(unit).hold->admission.pod_set_assignments) {
    counts.push_back(assigned.count.value_or(0));
  }
  return counts;
}

// With backfill, what is unused in another flavor may be kept for a plan.
bool may_change_flavors(const TreeQueue& queue) { return queue.scope == nullptr; }

// It has just as much available as the cell.
const Cell* first_with_limit(const Cell* cell) {
  while (cell->parent != nullptr && cell->guaranteed == 0 && cell->borrowing_limit == unlimited) {
    cell = cell->parent;
  }
  return cell;
}

}  // namespace

// Goes through the holders by age. Older holds are added to the charged usage as far as that is
// needed, and once one holder is too large, so are all the younger ones of its size.
class Holders::Scan {
 public:
  Scan(const Holders& holders, const Books& books) : holders_(holders), books_(books) {}

  std::optional<Served> run() {
    std::priority_queue<Next> oldest;
    for (const auto& [size, ids] : holders_.by_size_) {
      if (might_fit(size)) oldest.push({ids.begin(), ids.end()});
    }
    while (!oldest.empty()) {
      Next next = oldest.top();
      oldest.pop();
      const Holder& holder = holders_.by_age_.at(*next.at);
      if (!might_fit_behind_older(holder.size->first, *next.at)) continue;
      if (std::optional<Admission> admission = admission_for(holder)) {
        return Served{holder.unit, std::move(*admission)};
      }
      if (++next.at != next.end) oldest.push(next);
    }
    return std::nullopt;
  }

 private:
  struct Next {
    absl::btree_set<HoldId>::const_iterator at;
    absl::btree_set<HoldId>::const_iterator end;
    bool operator<(const Next& other) const { return *at > *other.at; }
  };

  bool might_fit(const Size& size) const {
    const auto all_fit = [&](const Size::Amounts& amounts) {
      books_.meter().add(Work::Step);
      return std::ranges::all_of(amounts, [](const auto& wanted) {
        return fits(*wanted.first, wanted.second, UsageKind::Charged);
      });
    };
    return all_fit(size.held) || std::ranges::all_of(size.choices, [&](const auto& flavors) {
             return std::ranges::any_of(flavors, all_fit);
           });
  }

  bool might_fit_behind_older(const Size& size, const HoldId& id) {
    const auto add_older = [&](const Size::Amounts& amounts) {
      return std::ranges::all_of(
          amounts, [&](const auto& wanted) { return add_older_on(*wanted.first, size, id); });
    };
    return might_fit(size) && add_older(size.held) &&
           std::ranges::all_of(size.choices, [&](const auto& flavors) {
             return std::ranges::all_of(flavors, add_older);
           });
  }

  // Stops early, and returns false, once the size cannot fit.
  bool add_older_on(const Cell& cell, const Size& size, const HoldId& id) {
    const auto holds = holders_.by_pair_.find(cell.number);
    if (holds == holders_.by_pair_.end()) return true;
    auto& at = added_until_.try_emplace(cell.number, holds->second.begin()).first->second;
    while (at != holds->second.end() && at->first < id) {
      older_.add({(at++)->second}, UsageKind::Charged);
      if (!might_fit(size)) return false;
    }
    return true;
  }

  // A fresh assignment at the hold's counts, or else the held one.
  std::optional<Admission> admission_for(const Holder& holder) const {
    if (may_change_flavors(*holder.queue)) {
      TemporaryUsage not_its_own;
      not_its_own.remove(holder.needs);
      const Contender contender{books_, *holder.queue, *holder.unit};
      const Assignment afresh =
          assign_flavors(contender, demand_of(*holder.unit, books_.settings().resources),
                         {.counts = held_counts(*holder.unit), .committed = UsageKind::Charged});
      if (!afresh.misfit && afresh.contested.empty()) return to_admission(contender, afresh);
    }
    if (fits(holder.needs, UsageKind::Charged)) return status_of(*holder.unit).hold->admission;
    return std::nullopt;
  }

  const Holders& holders_;
  const Books& books_;
  TemporaryUsage older_;
  std::map<std::size_t, absl::btree_map<HoldId, Need>::const_iterator> added_until_;
};

Holders::Holders(CohortTree& tree) : tree_(tree) {
  for (const TreeQueue& queue : tree.queues()) {
    for (const auto& [taken_at, unit] : queue.book->holds) {
      tree.changes().holds.insert({taken_at, queue.node->index});
    }
  }
}

Holders::Lapsed Holders::find_lapsed(const Books& books, const Budget& budget) {
  CohortTree::Changes& changes = tree_.changes();
  while (!changes.holds.empty()) {
    const HoldId id = *changes.holds.begin();
    books.meter().add(Work::Judgement);
    remove(id);
    const TreeQueue& queue = tree_.queue_at(id.second);
    if (const auto held = queue.book->holds.find(id.first); held != queue.book->holds.end()) {
      const Object& unit = *held->second;
      if (!is_ready(unit) || !is_judgeable(unit) || !is_still_offered(books, queue, unit)) {
        return {{&unit}};
      }
      add(books, id, unit);
    }
    changes.holds.erase(id);
    if (budget.is_spent() && !changes.holds.empty()) return {.unfinished = true};
  }
  if (!changes.is_overdrawn) return {};
  Lapsed lapsed{without_room()};
  changes.is_overdrawn = !lapsed.units.empty();
  return lapsed;
}

std::vector<const Object*> Holders::without_room() const {
  tree_.meter().add(Work::Step, by_age_.size());
  std::vector<const Object*> lapsed;
  TemporaryUsage only_older;
  for (const auto& [id, holder] : by_age_) only_older.remove(holder.needs);
  for (const auto& [id, holder] : by_age_) {
    if (fits(holder.needs, UsageKind::Planned)) {
      only_older.add(holder.needs);
    } else if (lapsed.push_back(holder.unit); lapsed.size() == lapsed_max) {
      break;
    }
  }
  return lapsed;
}

std::optional<Holders::Served> Holders::first_that_fits(const Books& books) {
  if (by_age_.empty() || none_fits_at_ == tree_.version()) return std::nullopt;
  std::optional<Served> served = Scan(*this, books).run();
  if (!served) none_fits_at_ = tree_.version();
  return served;
}

Holders::Size Holders::size_of(const Books& books, const Holder& holder) {
  Size size;
  for (const auto& [cell, amount] : holder.needs) {
    size.held.emplace_back(first_with_limit(cell), amount);
  }
  if (!may_change_flavors(*holder.queue)) {
    size.choices.emplace_back(1, size.held);
    return size;
  }
  const Demand demand = demand_of(*holder.unit, books.settings().resources);
  const Counts counts = held_counts(*holder.unit);
  for (std::size_t part = 0; part < demand.size(); ++part) {
    for (const GroupOffer& group : holder.queue->groups) {
      std::vector<Size::Amounts> flavors;
      for (const FlavorOffer& flavor : group.flavors) {
        if (!is_eligible(*flavor.spec, demand[part].pod_set->pod.placement)) continue;
        Size::Amounts& amounts = flavors.emplace_back();
        for (const PairBook* pair : flavor.pairs) {
          const auto* request = find_named(demand[part].per_pod, pair->cell->pair.resource);
          if (request == nullptr) continue;
          amounts.emplace_back(first_with_limit(pair->cell),
                               saturating_multiply(request->amount, counts[part]));
        }
      }
      if (!flavors.empty()) size.choices.push_back(std::move(flavors));
    }
  }
  return size;
}

void Holders::add(const Books& books, const HoldId& id, const Object& unit) {
  const TreeQueue& queue = tree_.queue_at(id.second);
  Holder& holder = by_age_[id];
  holder = {&queue, &unit, queue.needs_of(charge_of(unit, status_of(unit).hold->admission))};
  holder.size = by_size_.try_emplace(size_of(books, holder)).first;
  holder.size->second.insert(id);
  for (const Need& need : holder.needs) by_pair_[need.cell->number][id] = need;
}

void Holders::remove(const HoldId& id) {
  const auto found = by_age_.find(id);
  if (found == by_age_.end()) return;
  const Holder& holder = found->second;
  for (const Need& need : holder.needs) by_pair_.at(need.cell->number).erase(id);
  holder.size->second.erase(id);
  if (holder.size->second.empty()) by_size_.erase(holder.size);
  by_age_.erase(found);
}

}  // namespace sluice
