#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/gate/jobs/demand.h"
#include "tools/gate/jobs/pass.h"

namespace sluice::gate {

// Gathers one Step, and has the moves that jobs and pods share. A move that returns a bool says
// whether the pass should end there.
class Planner {
 public:
  Planner(const View& view, const Surroundings& surroundings);
  Step take();

  // ---- What the view shows. Those about the unit require one.

  bool has_live_pods() const { return !live_.empty(); }
  const std::vector<codec::Json>& live_pods() const { return live_; }
  const UnitStatus& status() const { return view_.unit->status_as<UnitStatus>(); }
  bool is_finished() const;
  bool is_charged() const;
  bool is_evicted() const;  // And still charged.
  bool is_managed() const;  // It has the gate's finalizer, which an imported unit lacks.
  // Why nothing may run for the unit, or empty if something may. There need be no unit.
  std::string why_not_running() const;
  std::int32_t reported_reclaimable(const Text& pod_set) const;

  // Asks for a fresh view unless this is one.
  bool waits_for_fresh_view();
  void pass_again_after(Duration delay);
  void mark_stopped() { step_.is_stopped = true; }
  // A pod that was let in just before the stop may not have been stored yet.
  bool waits_for_late_pods();

  // ---- Writes to the cluster

  void patch(const codec::Json& before, const codec::Json& after,
             ClusterWrite::Verb verb = ClusterWrite::Verb::Patch);  // Of the job.
  void patch_pod(const codec::Json& before, const codec::Json& after,
                 ClusterWrite::Verb verb = ClusterWrite::Verb::Patch);
  void delete_pod(const codec::Json& pod);
  // Deletes the live pods that the unit does not cover. True while there are any.
  bool stop_uncovered_pods(const std::string& why_none_may_run);
  // Ungates the oldest of each pod set that the unit has room for.
  bool start_pods(const std::function<Text(const codec::Json&)>& pod_set_of);

  // ---- Writes to sluice, each on the condition that the unit is as the view has it

  void change_unit(std::vector<Action> actions);
  void set_way_out(std::vector<Action> actions);
  void require_unit();  // Keeps a stale unit from deciding the writes that follow.
  void create_unit(const Result<Demand>& demand, const List<OwnerReference>& owners);
  void manage_unit();
  void finish_unit(std::string_view reason, const std::string& message);
  void remove_unit();
  // `first` comes before the release, and `last` after it but before any new admission.
  void release_unit(std::vector<Action> first = {}, std::vector<Action> last = {});
  // Brings the unit up to date with a demand for which no pod is live.
  bool revise_unit(const Demand& demand);
  bool follow_priority_class(const Demand& demand);
  bool report(bool pods_are_ready, const List<ReclaimablePods>& reclaimable);
  void give_up_start(const Error& error);

  // ---- Events, on the job or on the group's first pod

  void note(std::string_view reason, std::string message, bool is_warning = false);
  void warn(const Error& error);
  void note_start();
  void note_wait();

 private:
  Box<Definition> without_finalizers() const;
  Transaction on_unit(std::vector<Action> actions) const;
  std::string stop_reason() const;
  void note_routine(std::string_view reason, std::string message);

  const View& view_;
  const Surroundings& surroundings_;
  std::vector<codec::Json> live_;
  Step step_;
};

std::vector<codec::Json> oldest_first(std::vector<codec::Json> pods);
bool was_stopped_by_gate(const codec::Json& pod);

// The two passes. Each takes a view with its pods oldest first.
Step pass_over_job(const View& view, const Surroundings& surroundings);
Step pass_over_pods(const View& view, const Surroundings& surroundings);

}  // namespace sluice::gate
