// One pass over a lone pod or a pod group. A gate cannot be put back, so to stop a pod is to delete
// it; a group's unit then waits for pods to take their place.

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "engine/model/reasons.h"
#include "engine/model/syntax.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"
#include "tools/gate/jobs/planner.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::JobPodSet;

// Enough that the garbage collector keeps a group's unit, without a write for each further pod.
constexpr std::size_t group_owners_max = 32;
// How long an evicted group keeps its stopped pods and, without any pod, its place in the queue.
constexpr Duration replacement_wait = std::chrono::minutes(5);

bool is_waiting_pod(const Json& pod) {
  return has_gate(pod) && !is_being_deleted(pod) && !has_final_phase(pod);
}

// A pod that the gate has stopped has not done its work, whatever its exit code.
bool has_succeeded(const Json& pod) {
  return pod["status"]["phase"].text() == "Succeeded" && !was_stopped_by_gate(pod);
}

class PodPass {
 public:
  PodPass(const View& view, const Surroundings& surroundings)
      : view_(view), pods_(view.pods), plan_(view, surroundings) {}

  Step run() {
    if (view_.unit && is_group() &&
        find_label(view_.unit->metadata().annotations, names::is_group) == nullptr) {
      let_go_of(is_being_deleted);
      plan_.note("NotQueued",
                 fmt::format("The unit {} exists, and is not that of a pod group",
                             quote(view_.subject.name)),
                 true);
    } else if (!plan_.stop_uncovered_pods(plan_.why_not_running())) {
      view_.unit ? follow_unit() : make_unit();
    }
    return plan_.take();
  }

 private:
  // The pods of one pod set.
  struct Tally {
    std::int32_t succeeded = 0;
    std::int32_t running = 0;  // Live and not deleted.
    std::int32_t ready = 0;
    std::vector<Json> waiting;
  };

  bool is_group() const { return view_.subject.is_pod_group(); }
  bool any_says(std::string_view key, std::string_view value) const {
    return std::ranges::any_of(pods_,
                               [&](const Json& pod) { return annotation_of(pod, key) == value; });
  }
  bool is_serving() const { return is_group() && any_says(names::group_serving, "true"); }
  bool awaits_replacements() const {
    return is_true(plan_.status().conditions, condition::waiting_for_replacement_pods);
  }

  // The start changes a pod's shape, so it records the pod set. A gated pod's record is its user's.
  Text pod_set_of(const Json& pod) {
    if (!is_group()) return "main";
    if (!has_gate(pod)) return annotation_of(pod, names::role_hash);
    const auto [known, is_new] = matches_.try_emplace({wished_pod_set(pod), shape_of(pod)});
    if (is_new) known->second = matching_pod_set(*view_.unit, pod);
    return known->second;
  }

  // Whether the wait for replacements that began then goes on.
  bool still_waits(Timestamp since) {
    const Duration left = since + replacement_wait - view_.now;
    if (left > Duration::zero()) plan_.pass_again_after(left);
    return left > Duration::zero();
  }

  // Such a pod shows its owner why it must be made again. One that serves is in the way, since its
  // replacement has the same name.
  bool shows_eviction(const Json& pod) {
    const auto deleted = parse_timestamp(pod["metadata"]["deletionTimestamp"].text());
    return is_group() && deleted && was_stopped_by_gate(pod) && !is_serving() &&
           still_waits(*deleted);
  }

  List<OwnerReference> owners() const {
    List<OwnerReference> all;
    for (const Json& pod : pods_) {
      if (is_being_deleted(pod) || all.size() == group_owners_max) continue;
      const auto controls = is_group() ? std::nullopt : std::optional(true);
      all.push_back({"v1", "Pod", pod["metadata"]["name"].text(), pod["metadata"]["uid"].text(),
                     controls, controls});
    }
    return all;
  }

  bool let_go_of(const std::function<bool(const Json&)>& is_done) {
    bool has_written = false;
    for (const Json& pod : pods_) {
      if (!has_pod_finalizer(pod) || is_live(pod, view_.now) || !is_done(pod)) continue;
      Json freed = pod;
      freed.edit("metadata").edit("finalizers").edit_items().erase_if([](const Json& name) {
        return name.text() == names::managed;
      });
      plan_.patch_pod(pod, freed);
      has_written = true;
    }
    return has_written;
  }

  // Of the waiting pods, of which there must be one. NotFound while the group lacks some.
  Result<Demand> demand() const {
    std::vector<Json> waiting;
    std::ranges::copy_if(pods_, std::back_inserter(waiting), is_waiting_pod);
    const Json first = waiting.front();
    if (label_of(first, names::queue).empty()) {
      return invalid(fmt::format("metadata.labels[{}]", names::queue), "is required");
    }
    Result<Demand> asked = demand_of(*view_.kind, first);
    if (!asked || !is_group()) return asked;
    const Result<std::int32_t> size = group_size_of(first);
    SLUICE_TRY(size);
    for (const Json& pod : waiting) {
      if (group_size_of(pod) != size ||
          label_of(pod, names::queue) != label_of(first, names::queue)) {
        return fail(Code::Invalid,
                    fmt::format("the pods {} and {} differ in their queue or their group's size",
                                quote(first["metadata"]["name"].text()),
                                quote(pod["metadata"]["name"].text())));
      }
    }
    std::map<Text, JobPodSet> sets;
    const auto add = [&](const Json& pod, std::int32_t count) {
      Text name = wished_pod_set(pod);
      if (const auto taken = sets.find(name);
          taken != sets.end() && shape_of(taken->second.pod_template) != shape_of(pod)) {
        name = shape_of(pod);
      }
      const JobPodSet empty{
          .name = name, .count = 0, .pod_template = Json::object({{"spec", pod["spec"]}})};
      sets.try_emplace(name, empty).first->second.count += count;
    };
    if (annotation_of(first, names::group_fast_admission) == "true") {
      add(first, *size);
    } else if (std::ssize(waiting) < *size) {
      return fail(Code::NotFound,
                  fmt::format("The group has {} of its {} pods", waiting.size(), *size));
    } else {
      waiting.resize(static_cast<std::size_t>(*size));
      for (const Json& pod : waiting) add(pod, 1);
    }
    asked->pod_sets.clear();
    for (const auto& entry : sets) asked->pod_sets.push_back(entry.second);
    return asked;
  }

  void make_unit() {
    if (let_go_of(std::not_fn(is_waiting_pod)) || std::ranges::none_of(pods_, is_waiting_pod)) {
      return;
    }
    const Result<Demand> asked = demand();
    if (!asked && asked.error().code == Code::NotFound) {
      return plan_.note("WaitingForPods", asked.error().message);
    }
    plan_.create_unit(asked, owners());
  }

  void follow_unit() {
    if (view_.unit->metadata().deletion_time) return follow_deletion();
    if (plan_.is_finished()) return follow_end();
    if (!plan_.is_managed()) return plan_.manage_unit();
    for (const Json& pod : pods_) count(pod);
    if (finishes() || follows_loss_of_all_pods()) return;
    if (plan_.is_evicted()) return release();
    if (revises() || tidies()) return;

    // Successes are reported first, since they take away room.
    if (plan_.report(is_ready(), reclaimable()) || reports_replacements()) return;
    if (!plan_.why_not_running().empty()) return plan_.note_wait();
    plan_.start_pods([this](const Json& pod) { return pod_set_of(pod); });
  }

  void follow_deletion() {
    if (plan_.waits_for_fresh_view()) return;
    if (plan_.is_finished() || std::ranges::none_of(pods_, is_waiting_pod)) {
      return plan_.remove_unit();
    }
    plan_.require_unit();
    for (const Json& pod : pods_) {
      if (is_waiting_pod(pod)) plan_.delete_pod(pod);
    }
  }

  // The unit goes with the last of its pods, which frees a group's name for another.
  void follow_end() {
    const auto is_of_its_run = [&](const Json& pod) {
      return !is_waiting_pod(pod) ||
             std::ranges::count(view_.unit->metadata().owner_references,
                                pod["metadata"]["uid"].text(), &OwnerReference::uid) > 0;
    };
    if (let_go_of(is_of_its_run)) return;
    if (std::ranges::any_of(pods_, is_of_its_run)) return plan_.finish_unit({}, {});
    if (!plan_.waits_for_fresh_view()) plan_.remove_unit();
  }

  void count(const Json& pod) {
    Tally& tally = tallies_[pod_set_of(pod)];
    if (is_waiting_pod(pod)) {
      tally.waiting.push_back(pod);
    } else if (has_succeeded(pod) && !is_serving()) {
      ++tally.succeeded;
    } else if (!has_final_phase(pod) && !is_being_deleted(pod)) {
      ++tally.running;
      tally.ready += view_.kind->ready.holds(pod) ? 1 : 0;
    }
  }

  const List<PodSet>& pod_sets() const { return view_.unit->spec_as<UnitSpec>().pod_sets; }
  std::int32_t done(const PodSet& set) {
    return std::clamp(tallies_[set.name].succeeded, plan_.reported_reclaimable(set.name),
                      set.count);
  }
  // Negative if there are too many.
  std::int64_t missing(const PodSet& set) {
    const Tally& tally = tallies_[set.name];
    return set.count - done(set) - tally.running - std::ssize(tally.waiting);
  }
  bool lacks_pods() {
    // Under fast admission the next pod may be made only once the first runs.
    if (any_says(names::group_fast_admission, "true") &&
        (plan_.has_live_pods() || std::ranges::any_of(pods_, is_waiting_pod))) {
      return false;
    }
    return std::ranges::any_of(pod_sets(), [&](const PodSet& set) { return missing(set) > 0; });
  }
  bool is_ready() {
    return std::ranges::all_of(pod_sets(), [&](const PodSet& set) {
      return tallies_[set.name].ready + done(set) >= set.count;
    });
  }
  List<ReclaimablePods> reclaimable() {
    List<ReclaimablePods> all;
    for (const PodSet& set : pod_sets()) all.push_back({set.name, done(set)});
    return all;
  }

  bool finishes() {
    if (plan_.has_live_pods() || is_serving() || pods_.empty()) return false;
    const bool succeeded =
        std::ranges::all_of(pod_sets(), [&](const PodSet& set) { return done(set) == set.count; });
    const bool is_final = is_group() ? any_says(names::group_retriable, "false") &&
                                           std::ranges::none_of(pods_, is_waiting_pod)
                                     : has_final_phase(pods_.front());
    if (!succeeded && !is_final) return false;
    // A lone pod's final phase cannot be out of date.
    if (is_group() && plan_.waits_for_fresh_view()) return true;
    plan_.finish_unit(succeeded ? reason::succeeded : reason::failed,
                      succeeded ? "All pods have succeeded" : "Not all pods have succeeded");
    return true;
  }

  bool follows_loss_of_all_pods() {
    if (plan_.has_live_pods() || !std::ranges::all_of(pods_, is_being_deleted)) return false;
    if (is_group() && plan_.is_evicted()) return false;
    if (!is_group() || plan_.is_charged() || !keeps_place()) {
      if (!plan_.waits_for_fresh_view()) plan_.remove_unit();
    } else if (is_serving() && !view_.unit->metadata().owner_references.empty()) {
      set_owners({});  // Or the garbage collector would take the unit with the pods.
    } else {
      let_go_of([this](const Json& pod) { return !shows_eviction(pod); });
    }
    return true;
  }

  bool keeps_place() {
    const Condition* waits =
        find_true(plan_.status().conditions, condition::waiting_for_replacement_pods);
    return waits != nullptr &&
           (still_waits(waits->last_transition_time) ||
            std::ranges::any_of(pods_, [this](const Json& pod) { return shows_eviction(pod); }));
  }

  void set_owners(const List<OwnerReference>& present) {
    Box<Definition> unit = view_.unit->definition;
    unit.edit().metadata.owner_references = present;
    plan_.change_unit({op::Update{unit}});
  }

  // The reasons are Kueue's.
  op::SetCondition replacement_condition() {
    const bool lacks = lacks_pods();
    const Condition* evicted = find_true(plan_.status().conditions, condition::evicted);
    const Text cause = evicted != nullptr ? evicted->reason : Text("PodsFailed");
    return {{.type = condition::waiting_for_replacement_pods,
             .status = lacks ? Truth::True : Truth::False,
             .reason = lacks ? cause : Text("PodsReady"),
             .message = lacks ? "Some pods must be made again" : "No pod is missing"}};
  }

  // The condition comes first, or the unit would be admitted again without its pods.
  void release() {
    if (plan_.waits_for_fresh_view()) return;
    std::vector<Action> first;
    if (is_group() && lacks_pods()) first.emplace_back(replacement_condition());
    plan_.release_unit(std::move(first));
  }

  bool reports_replacements() {
    if (!is_group() || lacks_pods() == awaits_replacements()) return false;
    plan_.change_unit({replacement_condition()});
    return true;
  }

  bool revises() {
    if (std::ranges::all_of(pods_, is_waiting_pod)) {
      const Result<Demand> asked = demand();
      if (asked && plan_.revise_unit(*asked)) return true;
      if (!asked && asked.error().code != Code::NotFound) plan_.warn(asked.error());
    }
    const List<OwnerReference> present = owners();
    if (!is_group() || present.empty() || present == view_.unit->metadata().owner_references) {
      return false;
    }
    set_owners(present);
    return true;
  }

  // Lets go of pods that are deleted or replaced, and deletes those that are too many.
  bool tidies() {
    const auto is_done = [&](const Json& pod) {
      if (has_succeeded(pod) && !is_serving()) return false;  // It is still to be counted.
      const PodSet* set = find_named(pod_sets(), pod_set_of(pod));
      if (set == nullptr || missing(*set) <= 0)
        return is_being_deleted(pod) || has_final_phase(pod);
      return is_being_deleted(pod) && !shows_eviction(pod);
    };
    if (let_go_of(is_done)) return true;

    std::vector<Json> surplus;
    for (const PodSet& set : pod_sets()) {
      const std::vector<Json>& waiting = tallies_[set.name].waiting;
      const auto extra = std::clamp<std::int64_t>(-missing(set), 0, std::ssize(waiting));
      surplus.insert(surplus.end(), waiting.end() - extra, waiting.end());
    }
    for (const auto& [name, tally] : tallies_) {
      if (tally.waiting.empty() || find_named(pod_sets(), name) != nullptr) continue;
      plan_.note("NotQueued",
                 fmt::format("The pod {} differs in its requests or placement from those that the "
                             "group was queued with, and stays gated",
                             quote(tally.waiting.front()["metadata"]["name"].text())),
                 true);
    }
    if (surplus.empty()) return false;
    // The pod that one of them replaces may have failed since the cache saw it.
    if (plan_.waits_for_fresh_view()) return true;
    plan_.require_unit();
    for (const Json& pod : surplus) plan_.delete_pod(pod);
    plan_.note("ExcessPodDeleted",
               fmt::format("Deleted {} pods beyond the group's size", surplus.size()));
    return true;
  }

  const View& view_;
  const std::vector<Json>& pods_;
  Planner plan_;
  std::map<Text, Tally> tallies_;
  std::map<std::pair<Text, Text>, Text> matches_;  // From a wish and a shape to a pod set.
};

}  // namespace

Step pass_over_pods(const View& view, const Surroundings& surroundings) {
  return PodPass(view, surroundings).run();
}

}  // namespace sluice::gate
