// When faults stop, the server becomes ready, answers what it was asked, and admits every unit that
// the rules admit. Nor does a unit that keeps fitting wait for the input to stop. The rules are
// restated here from docs/admission.md, for the cases in which they leave no choice; tests/engine
// has the others.

#include <fmt/core.h>

#include <algorithm>

#include "tests/simulation/checkers/checkers.h"
#include "tests/support/builders.h"
#include "tests/support/plain_quota.h"

namespace sluice::test {
namespace {

const Object* active_queue(const Contents& contents, const Key& key) {
  const auto found = contents.find(key);
  if (found == contents.end() || !is_true(conditions_of(*found->second), "Active")) return nullptr;
  return found->second.get();
}

bool awaits_an_unfinished_unit(const Contents& contents, const Object& unit) {
  const Text& awaited = progress_of(unit.status_as<UnitStatus>()).awaited;
  return std::ranges::any_of(awaited_places(awaited), [&](std::size_t place) {
    const auto found = contents.find(unit_key(unit.spec_as<UnitSpec>().start->after[place]));
    return found != contents.end() && phase_of(*found->second) != Phase::Finished;
  });
}

// Null unless the unit is in the line of that cluster queue.
const Object* queue_awaited_by(const Contents& contents, const Object& unit) {
  if (unit.kind() != Kind::Unit || phase_of(unit) != Phase::Pending) return nullptr;
  const auto& status = unit.status_as<UnitStatus>();
  const Condition* requeued = find_condition(status.conditions, "Requeued");
  if ((requeued != nullptr && requeued->status == Truth::False) ||
      (status.requeue_state && status.requeue_state->requeue_at) || progress_of(status).delayed ||
      awaits_an_unfinished_unit(contents, unit)) {
    return nullptr;
  }
  const Object* local =
      active_queue(contents, local_queue_key(unit.spec_as<UnitSpec>().queue_name, unit.key().ns));
  if (local == nullptr) return nullptr;
  return active_queue(contents,
                      key_of(Kind::ClusterQueue, local->spec_as<LocalQueueSpec>().cluster_queue));
}

// Whether all of the unit's pods fit together in one flavor. With a failed check it fits nowhere.
bool fits_plainly(const Contents& contents, const Object& unit, const Object& queue) {
  for (const CheckState& check : unit.status_as<UnitStatus>().admission_checks) {
    if (check.state == CheckVerdict::Retry || check.state == CheckVerdict::Rejected) return false;
  }
  std::map<Text, Amount> wanted;
  for (const PodSet& pods : unit.spec_as<UnitSpec>().pod_sets) {
    if (pods.pod.placement) return false;
    for (const auto& [resource, each] : pods.pod.requests) {
      wanted[resource] += to_amount(resource, each) * pods.count;
    }
  }
  for (const ResourceGroup& group : queue.spec_as<ClusterQueueSpec>().resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      const auto is_free = [&](const auto& request) {
        const auto& [resource, amount] = request;
        return find_named(flavor.resources, resource) != nullptr &&
               amount <= PlainQuota(contents, flavor.name, resource).available(queue.key());
      };
      if (std::ranges::all_of(wanted, is_free)) return true;
    }
  }
  return false;
}

struct Waiter {
  const Object* unit;
  const Object* queue;

  // A hold does, and so may the head of a StrictFIFO queue.
  bool may_keep_quota_back() const {
    return unit->status_as<UnitStatus>().hold ||
           queue->spec_as<ClusterQueueSpec>().queueing_strategy == QueueingStrategy::StrictFIFO;
  }
};

// Empty below a cycle of cohorts, where a queue shows as active and admits nothing.
std::optional<Text> root_above(const Contents& contents, const Object& queue) {
  Text cohort = queue.spec_as<ClusterQueueSpec>().cohort_name;
  if (cohort.empty()) return "queue " + queue.key().name.str();
  std::size_t steps = 0;
  for (auto found = contents.find(key_of(Kind::Cohort, cohort));
       found != contents.end() && !found->second->spec_as<CohortSpec>().parent_name.empty();
       found = contents.find(key_of(Kind::Cohort, cohort))) {
    if (++steps > contents.size()) return std::nullopt;
    cohort = found->second->spec_as<CohortSpec>().parent_name;
  }
  return cohort;
}

std::vector<const Object*> waiting_though_they_fit(const Contents& contents) {
  std::vector<const Object*> fitting;
  std::map<Text, std::vector<Waiter>> waiters_by_tree;
  for (const auto& [key, unit] : contents) {
    const Object* queue = queue_awaited_by(contents, *unit);
    if (queue == nullptr) continue;
    if (const auto root = root_above(contents, *queue)) {
      waiters_by_tree[*root].push_back({unit.get(), queue});
    }
  }
  for (const auto& [root, waiters] : waiters_by_tree) {
    const auto keepers = std::ranges::count_if(waiters, &Waiter::may_keep_quota_back);
    for (const Waiter& waiter : waiters) {
      // Its queue may prefer preempting in one flavor to fitting in a later one.
      if (waiter.unit->status_as<UnitStatus>().hold) continue;
      const bool others_keep_quota_back = keepers > (waiter.may_keep_quota_back() ? 1 : 0);
      if (!others_keep_quota_back && fits_plainly(contents, *waiter.unit, *waiter.queue)) {
        fitting.push_back(waiter.unit);
      }
    }
  }
  return fitting;
}

Breach check_admissions(const Contents& contents) {
  const std::vector<const Object*> fitting = waiting_though_they_fit(contents);
  if (fitting.empty()) return {};
  const Condition* why = find_condition(conditions_of(*fitting.front()), "QuotaReserved");
  return fmt::format("{} fits and still waits: {}", version_name(*fitting.front()),
                     why != nullptr ? why->message : Text());
}

Breach check_starvation(const History& history) {
  // A turn of the loop takes all the requests that have arrived, and then a slice of the engine's.
  constexpr int requests_max = 40;
  constexpr int sample_period = 8;  // Looking is slow, so only suspects are followed closely.
  Contents contents = history.origin.contents;
  std::map<Key, int> requests_passed;
  int requests = 0;
  for (const storage::PastTransaction& transaction : history.journal) {
    for (const Change& change : transaction.changes) fold(contents, change);
    const bool is_request = transaction.origin.client != Uid{};
    if (requests_passed.empty() && !(is_request && ++requests % sample_period == 0)) continue;
    std::map<Key, int> still;
    for (const Object* unit : waiting_though_they_fit(contents)) {
      const int passed = still[unit->key()] = requests_passed[unit->key()] + (is_request ? 1 : 0);
      if (passed > requests_max) {
        return fmt::format("{} has kept fitting through {} requests", version_name(*unit), passed);
      }
    }
    requests_passed = std::move(still);
  }
  return {};
}

bool is_kept_waiting(const Request& request, Tick moment) {
  if (std::holds_alternative<api::Wait>(request.asked) ||
      std::holds_alternative<api::ClaimNext>(request.asked)) {
    return false;
  }
  return request.attempts.back().begun < moment && moment < request.attempts.back().ended;
}

}  // namespace

Breach check_progress(const History& history, const Timeline& timeline) {
  for (const Rest& rest : history.rests) {
    if (!rest.ready) return "the server does not become ready";
    for (const Request& request : history.requests) {
      if (is_kept_waiting(request, rest.at)) return request.name() + " gets no answer";
    }
    Contents contents;
    for (const ObjectPtr& object : timeline.matching({}, rest.head))
      contents[object->key()] = object;
    if (const Breach breach = check_admissions(contents)) {
      return fmt::format("at rest at revision {}, {}", number(rest.head), *breach);
    }
  }
  return check_starvation(history);
}

}  // namespace sluice::test
