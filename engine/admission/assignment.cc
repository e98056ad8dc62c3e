#include "engine/admission/assignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/admission/backfill/plan.h"
#include "engine/admission/eligibility.h"
#include "engine/admission/preemption.h"

namespace sluice {
namespace {

struct Mark {
  Grade grade = Grade::Fit;
  int level = 0;
  Misfit misfit = Misfit::WaitingForQuota;  // If the grade is NoFit.
};

struct GroupRequest {
  std::size_t resource = 0;  // Its position in the group.
  Amount amount = 0;
};
using GroupRequests = absl::InlinedVector<GroupRequest, 4>;

struct FlavorMarks {
  const FlavorOffer* flavor = nullptr;
  Mark worst;
  absl::InlinedVector<Mark, 4> of_requests;
};

std::string describe(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     taint.effect == TaintEffect::NoExecute ? "NoExecute" : "NoSchedule");
}

class Pass {
 public:
  Pass(const Contender& contender, const Demand& demand, const PassOptions& options)
      : contender_(contender), queue_(contender.queue), demand_(demand), options_(options) {}

  Assignment run() {
    contender_.books.meter().add(Work::Judgement);
    result_.counts = options_.counts;
    for (pod_set_ = 0; pod_set_ < demand_.size() && !result_.misfit; ++pod_set_) {
      pod_set_fits_ = true;
      causes_.clear();
      check_coverage();
      for (std::size_t group = 0; group < queue_.groups.size() && !result_.misfit; ++group) {
        assign_group(group);
      }
      if (options_.explain && (result_.misfit || !pod_set_fits_)) explain_pod_set();
    }
    return std::move(result_);
  }

 private:
  Amount total(const ResourceAmount& per_pod) const {
    return saturating_multiply(per_pod.amount, options_.counts[pod_set_]);
  }

  void check_coverage() {
    for (const ResourceAmount& request : demand_[pod_set_].per_pod) {
      if (total(request) == 0 || queue_.place_of(request.name) ||
          !must_be_covered(request.name, contender_.books.settings())) {
        continue;
      }
      result_.misfit = Misfit::NoMatchingFlavor;
      note([&] { return fmt::format("resource {} unavailable in ClusterQueue", request.name); });
    }
  }

  void assign_group(std::size_t group_index) {
    const GroupOffer& group = queue_.groups[group_index];
    GroupRequests requests;
    for (std::size_t resource = 0; resource < group.resources.size(); ++resource) {
      const auto* request = find_named(demand_[pod_set_].per_pod, group.resources[resource]);
      if (request != nullptr) requests.push_back({resource, total(*request)});
    }
    if (requests.empty()) return;

    const FlavorMarks chosen = scan(group_index, requests);
    if (chosen.worst.grade == Grade::NoFit) {
      result_.misfit = chosen.worst.misfit;
      return;
    }
    for (std::size_t i = 0; i < requests.size(); ++i) {
      Cell* cell = chosen.flavor->pairs[requests[i].resource]->cell;
      result_.picks.push_back({pod_set_, cell, requests[i].amount});
      add_need(result_.needs, cell, requests[i].amount);
      result_.level = std::max(result_.level, chosen.of_requests[i].level);
      if (chosen.of_requests[i].grade == Grade::Fit) continue;
      pod_set_fits_ = false;
      if (std::ranges::count(result_.contested, cell) == 0) result_.contested.push_back(cell);
    }
  }

  FlavorMarks scan(std::size_t group, const GroupRequests& requests) {
    const std::vector<FlavorOffer>& flavors = queue_.groups[group].flavors;
    const auto start = options_.starts.find({pod_set_, group});
    FlavorMarks best{.worst = {Grade::NoFit, 0, Misfit::NoMatchingFlavor}};
    for (std::size_t i = start != options_.starts.end() ? start->second : 0; i < flavors.size();
         ++i) {
      if (!check_eligibility(flavors[i])) continue;
      FlavorMarks marks = mark_flavor(flavors[i], requests);
      if (stops_search(marks.worst)) {
        if (i + 1 < flavors.size()) result_.early_stops[{pod_set_, group}] = i;
        return marks;
      }
      if (rank(marks.worst) > rank(best.worst)) best = std::move(marks);
    }
    return best;
  }

  bool check_eligibility(const FlavorOffer& flavor) {
    const Box<Placement>& placement = demand_[pod_set_].pod_set->pod.placement;
    if (const Taint* taint = untolerated_taint(*flavor.spec, placement)) {
      note([&] {
        return fmt::format("untolerated taint {} in flavor {}", describe(*taint), flavor.name);
      });
      return false;
    }
    if (matches_nodes(*flavor.spec, placement)) return true;
    note([&] { return fmt::format("flavor {} doesn't match node affinity", flavor.name); });
    return false;
  }

  FlavorMarks mark_flavor(const FlavorOffer& flavor, const GroupRequests& requests) {
    contender_.books.meter().add(Work::Step, requests.size());
    FlavorMarks marks{.flavor = &flavor};
    for (const GroupRequest& request : requests) {
      const Mark mark = mark_pair(*flavor.pairs[request.resource]->cell, request.amount);
      marks.of_requests.push_back(mark);
      if (rank(mark) < rank(marks.worst)) marks.worst = mark;
    }
    return marks;
  }

  Mark mark_pair(Cell& cell, Amount request) {
    const Pair& pair = cell.pair;
    const auto shown = [&](Load amount) { return format_amount(pair.resource, saturate(amount)); };
    const Amount earlier = amount_of(result_.needs, &cell);
    const Amount amount = saturating_add(earlier, request);
    // A request that has overflowed is unknown, and not even an unlimited quota covers that.
    if (amount > cell.potential || amount == unlimited) {
      note([&] {
        return fmt::format(
            "insufficient quota for {} in flavor {}, previously considered podsets requests ({}) "
            "+ current podset request ({}) > maximum capacity ({})",
            pair.resource, pair.flavor, shown(earlier), shown(request), shown(cell.potential));
      });
      return {Grade::NoFit, 0, Misfit::ExceedsMaxQuota};
    }
    if (options_.standard == PassOptions::Standard::Capacity) return {};

    const Borrowing borrowing = borrowing_for(cell, amount);
    const bool fits_planned = fits(cell, amount, UsageKind::Planned);
    if (fits_planned && contender_.outlasts != nullptr &&
        !contender_.outlasts->leaves(cell, amount)) {
      return {Grade::NoFit};
    }
    if (fits_planned && fits(cell, amount, options_.committed))
      return {Grade::Fit, borrowing.level};
    note([&] {
      return fmt::format("insufficient unused quota for {} in flavor {}, {} more needed",
                         pair.resource, pair.flavor, shown(amount - unused_quota(cell)));
    });
    if (options_.standard == PassOptions::Standard::Fit) return {Grade::NoFit};
    if (fits_planned) return {Grade::Reclaim, borrowing.level};
    if (amount <= cell.nominal || borrowing.contained || may_preempt_to_borrow()) {
      return mark_by_trial(cell, amount);
    }
    return {Grade::NoFit};
  }

  bool may_preempt_to_borrow() const {
    const Preemption& policies = queue_.spec->preemption;
    return policies.borrow_within_cohort.policy != PreemptionPolicy::Never ||
           (contender_.books.settings().fair_sharing &&
            policies.reclaim_within_cohort != PreemptionPolicy::Never);
  }

  Mark mark_by_trial(Cell& cell, Amount amount) const {
    // A message says what is short, and needs no search for victims.
    if (options_.explain) return {Grade::Blocked, borrowing_for(cell, amount).level};
    const Cell* contested = &cell;
    const Victims victims = find_victims(contender_, {{&cell, amount}}, {&contested, 1});
    Grade grade = victims.empty() ? Grade::Blocked : Grade::Reclaim;
    TemporaryUsage gone;
    for (const Victim& victim : victims) {
      gone.remove(victim.usage);
      if (victim.candidate.queue == &queue_) grade = Grade::Preempt;
    }
    return {grade, borrowing_for(cell, amount).level};
  }

  // Higher is better.
  std::tuple<int, int, int> rank(const Mark& mark) const {
    const int grade = static_cast<int>(mark.grade);
    if (mark.grade == Grade::NoFit) return {0, -static_cast<int>(mark.misfit), 0};
    if (mark.grade == Grade::Blocked) return {1, -mark.level, 0};
    if (queue_.spec->flavor_fungibility.preference == FlavorPreference::PreemptionOverBorrowing) {
      return {2, -mark.level, grade};
    }
    return {2, grade, -mark.level};
  }

  bool stops_search(const Mark& mark) const {
    const FlavorFungibility& rules = queue_.spec->flavor_fungibility;
    return mark.grade >= Grade::Preempt &&
           (mark.grade == Grade::Fit || rules.when_can_preempt == FlavorSearch::MayStopSearch) &&
           (mark.level == 0 || rules.when_can_borrow == FlavorSearch::MayStopSearch);
  }

  template <class Describe>
  void note(Describe cause) {
    if (options_.explain) causes_.insert(cause());
  }

  void explain_pod_set() {
    std::string& text = result_.explanation;
    text += fmt::format("{}couldn't assign flavors to pod set {}: ", text.empty() ? "" : "; ",
                        demand_[pod_set_].pod_set->name);
    std::string_view separator;
    for (const std::string& cause : causes_) text.append(std::exchange(separator, ", ")) += cause;
  }

  const Contender& contender_;
  const TreeQueue& queue_;
  const Demand& demand_;
  const PassOptions& options_;
  Assignment result_;
  std::size_t pod_set_ = 0;
  bool pod_set_fits_ = true;
  std::set<std::string> causes_;
};

}  // namespace

Assignment assign_flavors(const Contender& contender, const Demand& demand,
                          const PassOptions& options) {
  return Pass(contender, demand, options).run();
}

bool must_be_covered(const Text& resource, const Settings& settings) {
  return resource != pods_resource &&
         settings.resources.quota_check_strategy == QuotaCheckStrategy::BlockUndeclared;
}

Admission to_admission(const Contender& contender, const Assignment& assignment) {
  Admission admission{.cluster_queue = contender.queue.book->name};
  const List<PodSet>& pod_sets = spec_of(contender.unit).pod_sets;
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    PodSetAssignment assigned{.name = pod_sets[i].name, .count = assignment.counts[i]};
    for (const Assignment::Pick& pick : assignment.picks) {
      if (pick.pod_set != i) continue;
      set_label(assigned.flavors, pick.cell->pair.resource, pick.cell->pair.flavor);
      add_to(assigned.resource_usage, pick.cell->pair.resource, pick.amount);
    }
    admission.pod_set_assignments.push_back(std::move(assigned));
  }
  return admission;
}

}  // namespace sluice
