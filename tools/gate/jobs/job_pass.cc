// One pass over a job. Two rules keep its pods within the quota: a job starts only while its unit
// is admitted, and a unit gives quota back only when a fresh view shows that no pod is live.

#include <algorithm>
#include <functional>

#include "tools/gate/jobs/family.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"
#include "tools/gate/jobs/planner.h"
#include "tools/gate/jobs/progress.h"
#include "tools/gate/jobs/start.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::JobPodSet;
using manifests::KindRow;

class JobPass {
 public:
  JobPass(const View& view, const Surroundings& surroundings)
      : view_(view),
        surroundings_(surroundings),
        kind_(*view.kind),
        job_(view.job),
        plan_(view, surroundings) {}

  Step run() {
    const bool is_deleted = job_.is_null() || is_being_deleted(job_);
    const std::string_view outcome = outcome_of(kind_, job_);
    if (!kind_.gates_pods() && view_.unit && plan_.is_charged() &&
        (is_deleted || !outcome.empty() || (!is_running() && !stamp().empty()))) {
      plan_.mark_stopped();
    }
    if (!view_.unlabelled_pods.empty()) {
      label_pods();
    } else if (is_deleted) {
      follow_deletion();
    } else if (!outcome.empty()) {
      follow_end(outcome);
    } else if (!follows_ancestor()) {
      follow_unit();
    }
    return plan_.take();
  }

 private:
  bool is_batch() const { return kind_.special == KindRow::Special::BatchJob; }
  const Text& stamp() const { return annotation_of(job_, names::stamp); }
  bool is_running() const {
    return kind_.gates_pods() ? plan_.has_live_pods() : !is_suspended_job(kind_, job_);
  }

  // With the label they are watched and counted like those of a job that the gate has started.
  void label_pods() {
    for (const Json& pod : view_.unlabelled_pods) {
      Json labelled = pod;
      put_label(labelled, names::job_uid, view_.subject.uid);
      if (is_batch()) put_label(labelled, names::pod_set, kind_.pod_sets.front().name);
      plan_.patch_pod(pod, labelled);
    }
  }

  // A child runs on the quota of its queued ancestor. Without one it queues by itself, if labelled.
  bool follows_ancestor() {
    const Parentage parentage = view_.parentage;
    if (parentage == Parentage::Unqueued && !label_of(job_, names::queue).empty()) {
      Json marked = job_;
      mark_parent_unqueued(marked);
      if (!plan_.waits_for_fresh_view()) plan_.patch(job_, marked);
      return true;
    }
    if (parentage == Parentage::None || view_.unit) return false;
    if (parentage == Parentage::Held && !kind_.gates_pods() && is_running() &&
        !plan_.waits_for_fresh_view()) {
      suspend("The job that it is a part of is not admitted", "Suspended");
    }
    return true;
  }

  // No operator will stop the pods that a job leaves behind, so an eviction deletes them.
  bool waits_for_leftover_pods() {
    if (!plan_.has_live_pods()) return false;
    const bool must_stop = std::ranges::any_of(plan_.live_pods(), std::not_fn(is_being_deleted));
    if (plan_.is_evicted() && must_stop && !plan_.waits_for_fresh_view()) {
      plan_.stop_uncovered_pods(plan_.why_not_running());
    }
    return true;
  }

  void follow_deletion() {
    if (!view_.unit || waits_for_leftover_pods() || plan_.waits_for_late_pods() ||
        plan_.waits_for_fresh_view()) {
      return;
    }
    // The Job controller makes no pods for a deleted Job; other operators may.
    if (!job_.is_null() && !is_batch() && is_running() && !plan_.is_finished()) {
      return suspend("The job was deleted");
    }
    plan_.remove_unit();
  }

  void follow_end(std::string_view outcome) {
    for (const Json& pod : view_.pods) {
      if (kind_.gates_pods() && has_gate(pod) && !is_being_deleted(pod)) plan_.delete_pod(pod);
    }
    if (!view_.unit || waits_for_leftover_pods()) return;
    // A Job ends only after its pods, and that saves two requests for most jobs.
    const Json& status = job_["status"];
    const bool vouches = is_batch() && status["terminating"].to_integer() == 0 &&
                         status["active"].to_integer().value_or(0) == 0;
    if (plan_.is_charged() && !vouches &&
        (plan_.waits_for_late_pods() || plan_.waits_for_fresh_view())) {
      return;
    }
    plan_.finish_unit(outcome, "The job has ended");
  }

  void follow_unit() {
    const bool is_queued = !label_of(job_, names::queue).empty();
    if (!is_queued && !view_.unit && stamp().empty()) return;
    // Without the label its changes may not be watched.
    if (!is_queued) plan_.pass_again_after(std::chrono::seconds(1));
    const Result<Demand> demand = demand_of(kind_, restored_job(kind_, job_));
    if (demand && kind_.gates_pods() && !std::ranges::all_of(demand->pod_sets, is_born_gated)) {
      if (view_.unit && !plan_.has_live_pods() && !plan_.waits_for_fresh_view())
        plan_.remove_unit();
      return plan_.note("NotQueued",
                        "Its pod templates lack the scheduling gate, so it cannot be held. Create "
                        "it again while the gate's webhook runs",
                        true);
    }
    if (adopts()) return;

    if (is_running()) {
      std::string why = is_queued ? plan_.why_not_running() : "It has lost its queue label";
      if (why.empty()) why = why_not_covered(demand);
      if (kind_.gates_pods() && plan_.stop_uncovered_pods(why)) return;
      return why.empty() ? keep_running(*demand) : suspend(why);
    }
    if (settles()) return;
    if (!view_.unit) {
      if (!is_queued || (may_have_unlabelled_pods(view_) && plan_.waits_for_fresh_view())) return;
      return plan_.create_unit(demand, {owner()});
    }
    if (plan_.is_finished()) return plan_.finish_unit({}, {});
    if (view_.unit->metadata().deletion_time || !is_queued || !demand) {
      if (!plan_.waits_for_fresh_view()) plan_.remove_unit();
      return;
    }
    wait_or_start(*demand);
  }

  static bool is_born_gated(const JobPodSet& set) {
    return has_gate(set.pod_template) && label_of(set.pod_template, names::managed) == "true" &&
           label_of(set.pod_template, names::pod_set) == set.name;
  }

  OwnerReference owner() const {
    return {kind_.api_version(), kind_.kind, view_.subject.name, view_.subject.uid, true, true};
  }

  // A unit that was imported from Kueue keeps its job running.
  bool adopts() {
    if (!view_.unit || plan_.is_managed() || plan_.is_finished() ||
        view_.unit->metadata().deletion_time) {
      return false;
    }
    if (!kind_.gates_pods() && is_running() && stamp().empty() && plan_.is_charged()) {
      if (plan_.waits_for_fresh_view()) return true;  // Its pods are labelled first.
      plan_.patch(job_, adopted_job(view_));
    }
    plan_.manage_unit();
    return true;
  }

  // Requires an admitted unit.
  std::string why_not_covered(const Result<Demand>& demand) const {
    if (!demand) return to_string(demand.error());
    const Object& unit = *view_.unit;
    if (!kind_.gates_pods() && stamp() != stamp_for(unit)) {
      return "It was not started for its unit's present admission";
    }
    if (!was_made_from(unit, *demand)) {
      const Result<Box<Definition>> wanted = unit_for(view_.subject, *demand, surroundings_);
      if (!wanted || !asks_the_same(unit, **wanted)) return "It was edited, and must queue again";
    }
    for (const JobPodSet& set :
         manifests::pod_sets_of(kind_, job_).value_or(std::vector<JobPodSet>())) {
      if (set.count > admitted_count(unit, set.name)) return "It has more pods than were admitted";
    }
    return needs_reclaimed_pods(*demand) ? "It needs pods again whose quota it gave back" : "";
  }

  bool needs_reclaimed_pods(const Demand& demand) const {
    return std::ranges::any_of(reclaimable_of(kind_, demand), [&](const ReclaimablePods& pods) {
      return pods.count < plan_.reported_reclaimable(pods.name);
    });
  }

  void keep_running(const Demand& demand) {
    if (kind_.gates_pods() && start_gated_pods()) return;
    if (plan_.follow_priority_class(demand) || looks_for_new_pods(demand)) return;
    // A pod that is still stopping keeps its quota, even if the job has no more use for it.
    List<ReclaimablePods> reclaimable = reclaimable_of(kind_, demand);
    for (const JobPodSet& set : demand.pod_sets) {
      const auto live = std::ranges::count_if(plan_.live_pods(), [&](const Json& pod) {
        return label_of(pod, names::pod_set) == set.name;
      });
      const auto idle = static_cast<std::int32_t>(set.count - live);
      put_named(reclaimable, {set.name, std::min(find_named(reclaimable, set.name)->count, idle)});
    }
    plan_.report(shows_ready(kind_, job_), reclaimable);
  }

  // The template of an adopted job is frozen without the label, so no watch reports its new pods.
  bool looks_for_new_pods(const Demand& demand) {
    if (!may_have_unlabelled_pods(view_)) return false;
    std::int64_t pods = 0;
    for (const JobPodSet& set : demand.pod_sets) pods += set.count;
    return std::ssize(plan_.live_pods()) < pods && plan_.waits_for_fresh_view();
  }

  bool start_gated_pods() {
    return plan_.start_pods([](const Json& pod) { return label_of(pod, names::pod_set); });
  }

  void suspend(const std::string& why, std::string_view reason = "Stopped") {
    // Until the Job controller has answered the start, its condition is that of the stop before,
    // and would pass for the answer to this one while pods are still being made.
    if (is_batch() && !stamp().empty() && kind_.stopped.holds(job_)) return;
    Json held = job_;
    manifests::edit_at(held, kind_.suspend) = Json::boolean(true);
    plan_.require_unit();
    plan_.patch(job_, held);
    plan_.note(reason, why);
  }

  // Brings a suspended job to rest: without pods, and as its user wrote it.
  bool settles() {
    if (kind_.gates_pods()) return false;
    if (plan_.has_live_pods() || !shows_stop(kind_, job_)) return true;
    if (is_batch() && !job_["status"]["startTime"].is_null()) {
      Json unstarted = job_;  // The template of a Job is frozen while it has a start time.
      unstarted.edit("status").take("startTime");
      plan_.patch(job_, unstarted, ClusterWrite::Verb::PatchStatus);
      return true;
    }
    if (stamp().empty()) return false;
    if (plan_.waits_for_late_pods() || plan_.waits_for_fresh_view()) return true;
    plan_.patch(job_, restored_job(kind_, job_));
    if (view_.unit && plan_.is_charged()) plan_.set_way_out({op::Release{}, op::Suspend{}});
    return true;
  }

  void wait_or_start(const Demand& demand) {
    if (plan_.revise_unit(demand)) return;
    const List<ReclaimablePods> reclaimable = reclaimable_of(kind_, demand);
    if (plan_.is_evicted() || (plan_.is_charged() && needs_reclaimed_pods(demand))) {
      std::vector<Action> counts;
      for (const ReclaimablePods& pods : reclaimable) {
        if (pods.count != plan_.reported_reclaimable(pods.name)) {
          counts.emplace_back(op::SetReclaimable{pods});
        }
      }
      if (!plan_.waits_for_fresh_view()) plan_.release_unit({}, std::move(counts));
    } else if (!plan_.why_not_running().empty()) {
      if (!plan_.report(false, reclaimable)) plan_.note_wait();
    } else if (kind_.gates_pods()) {
      if (!start_gated_pods()) plan_.report(false, {});
    } else if (const Result<Json> started = started_job(view_, surroundings_)) {
      plan_.require_unit();
      plan_.patch(job_, *started);
      plan_.set_way_out({op::Suspend{}});
      plan_.note_start();
    } else {
      plan_.give_up_start(started.error());
    }
  }

  const View& view_;
  const Surroundings& surroundings_;
  const KindRow& kind_;
  const Json& job_;
  Planner plan_;
};

}  // namespace

Step pass_over_job(const View& view, const Surroundings& surroundings) {
  return JobPass(view, surroundings).run();
}

}  // namespace sluice::gate
