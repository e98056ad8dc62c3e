#include "tools/gate/jobs/planner.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "engine/model/annotations.h"
#include "engine/model/finalizers.h"
#include "engine/model/reasons.h"
#include "engine/model/syntax.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"
#include "tools/gate/jobs/start.h"

namespace sluice::gate {
namespace {

using codec::Json;
using Verb = ClusterWrite::Verb;

constexpr std::string_view termination_target = "TerminationTarget";
constexpr Duration late_pod_wait = std::chrono::seconds(1);

ClusterWrite write_to(Verb verb, const Text& api_version, const Text& resource, const Json& object,
                      Json body) {
  const Json& metadata = object["metadata"];
  if (verb != Verb::Delete) {
    body.edit("metadata").set("resourceVersion", metadata["resourceVersion"]);
  }
  return {
      verb,           api_version, resource, metadata["namespace"].text(), metadata["name"].text(),
      std::move(body)};
}

std::optional<JobEvent> event_on(const View& view, std::string_view reason, std::string message,
                                 bool is_warning) {
  const bool is_on_pod = view.subject.is_pod() && !view.pods.empty();
  const Json& metadata = (is_on_pod ? view.pods.front() : view.job)["metadata"];
  if (metadata.is_null()) return std::nullopt;
  return JobEvent{Json::object({{"apiVersion", Json::string(view.kind->api_version())},
                                {"kind", Json::string(view.kind->kind)},
                                {"namespace", metadata["namespace"]},
                                {"name", metadata["name"]},
                                {"uid", metadata["uid"]}}),
                  is_warning, reason, std::move(message)};
}

op::SetCondition pods_ready(bool is_ready, std::string_view reason) {
  return {{.type = condition::pods_ready,
           .status = is_ready ? Truth::True : Truth::False,
           .reason = reason,
           .message = is_ready ? "All pods are ready or have succeeded"
                               : "Not all pods are ready or have succeeded"}};
}

}  // namespace

Step pass(const View& view, const Surroundings& surroundings) {
  View tidy = view;
  tidy.pods = oldest_first(std::move(tidy.pods));
  if (view.subject.is_pod()) return pass_over_pods(tidy, surroundings);
  if (view.job["metadata"]["uid"].text() != view.subject.uid) tidy.job = Json();
  return pass_over_job(tidy, surroundings);
}

std::optional<JobEvent> refusal_event(const View& view, std::string_view message) {
  return event_on(view, "Refused", std::string(message), true);
}

std::vector<Json> oldest_first(std::vector<Json> pods) {
  std::ranges::sort(pods, {}, [](const Json& pod) {
    return std::pair(pod["metadata"]["creationTimestamp"].text(), pod["metadata"]["name"].text());
  });
  return pods;
}

bool was_stopped_by_gate(const Json& pod) {
  return std::ranges::any_of(pod["status"]["conditions"].items(), [](const Json& condition) {
    return condition["type"].text() == termination_target;
  });
}

Planner::Planner(const View& view, const Surroundings& surroundings)
    : view_(view), surroundings_(surroundings) {
  for (const Json& pod : view.pods) {
    if (!is_live(pod, view.now)) continue;
    live_.push_back(pod);
    if (const auto time = given_up_at(pod)) pass_again_after(*time - view.now);
  }
}

Step Planner::take() {
  return step_.needs_fresh_view ? Step{.needs_fresh_view = true} : std::move(step_);
}

bool Planner::is_finished() const { return phase_of(*view_.unit) == Phase::Finished; }
bool Planner::is_charged() const { return status().admission && !is_finished(); }
bool Planner::is_evicted() const { return phase_of(*view_.unit) == Phase::Evicting; }

bool Planner::is_managed() const {
  return std::ranges::count(view_.unit->metadata().finalizers, Text(live_pods_finalizer)) > 0;
}

std::string Planner::why_not_running() const {
  if (!view_.unit) return "It has no unit yet";
  if (view_.unit->metadata().deletion_time) return "Its unit was deleted";
  if (is_finished()) return "Its unit has finished";
  if (is_evicted()) {
    const Condition* evicted = find_true(status().conditions, condition::evicted);
    return evicted == nullptr || evicted->message.empty() ? "Its unit was evicted"
                                                          : evicted->message.str();
  }
  return phase_of(*view_.unit) == Phase::Admitted ? "" : "Its unit is not admitted";
}

std::int32_t Planner::reported_reclaimable(const Text& pod_set) const {
  const ReclaimablePods* reported = find_named(status().reclaimable_pods, pod_set);
  return reported == nullptr ? 0 : reported->count;
}

bool Planner::waits_for_fresh_view() {
  step_.needs_fresh_view = !view_.is_fresh;
  return step_.needs_fresh_view;
}

void Planner::pass_again_after(Duration delay) {
  step_.again_at = std::min(step_.again_at.value_or(Timestamp::max()), view_.now + delay);
}

bool Planner::waits_for_late_pods() {
  const Duration left = view_.stopped_since.value_or(view_.now) + late_pod_wait - view_.now;
  if (!step_.is_stopped || left <= Duration::zero()) return false;
  pass_again_after(left);
  return true;
}

void Planner::patch(const Json& before, const Json& after, Verb verb) {
  step_.writes.emplace_back(write_to(verb, view_.kind->api_version(), view_.kind->resource, before,
                                     merge_patch_between(before, after)));
}

void Planner::patch_pod(const Json& before, const Json& after, Verb verb) {
  step_.writes.emplace_back(
      write_to(verb, "v1", "pods", before, merge_patch_between(before, after)));
}

void Planner::delete_pod(const Json& pod) {
  Json options =
      Json::object({{"apiVersion", Json::string("v1")}, {"kind", Json::string("DeleteOptions")}});
  options.edit("preconditions").set("uid", pod["metadata"]["uid"]);
  // A pod that is deleted for being gated must not have been started meanwhile.
  if (has_gate(pod)) {
    options.edit("preconditions").set("resourceVersion", pod["metadata"]["resourceVersion"]);
  }
  step_.writes.emplace_back(write_to(Verb::Delete, "v1", "pods", pod, std::move(options)));
}

// In Kueue's words.
std::string Planner::stop_reason() const {
  if (!view_.unit) return "NoMatchingWorkload";
  if (view_.unit->metadata().deletion_time) return "WorkloadDeleted";
  const Condition* evicted = find_true(status().conditions, condition::evicted);
  return evicted == nullptr ? "NotAdmitted" : "WorkloadEvictedDueTo" + evicted->reason.str();
}

bool Planner::stop_uncovered_pods(const std::string& why_none_may_run) {
  const std::string why =
      why_none_may_run.empty() ? "Its unit was admitted anew" : why_none_may_run;
  bool has_uncovered = false;
  for (const Json& pod : live_) {
    const Text& stamp = annotation_of(pod, names::stamp);
    if (why_none_may_run.empty() && (stamp.empty() || stamp == stamp_for(*view_.unit))) continue;
    has_uncovered = true;
    if (is_being_deleted(pod)) continue;
    if (step_.writes.empty()) {
      require_unit();
      note("Stopped", why);
    }
    if (view_.subject.is_pod() && !was_stopped_by_gate(pod)) {
      Json marked = pod;
      marked.edit("status")
          .edit("conditions")
          .edit_items()
          .push_back(
              Json::object({{"type", Json::string(termination_target)},
                            {"status", Json::string("True")},
                            {"reason", Json::string(stop_reason())},
                            {"message", Json::string(why)},
                            {"lastTransitionTime", Json::string(format_timestamp(view_.now))}}));
      patch_pod(pod, marked, Verb::PatchStatus);
    }
    delete_pod(pod);
  }
  return has_uncovered;
}

bool Planner::start_pods(const std::function<Text(const Json&)>& pod_set_of) {
  std::map<Text, std::int32_t> room;
  for (const PodSet& set : view_.unit->spec_as<UnitSpec>().pod_sets) {
    room[set.name] = set.count - reported_reclaimable(set.name);
  }
  for (const Json& pod : live_) --room[pod_set_of(pod)];
  std::vector<std::pair<Json, Json>> starts;
  for (const Json& pod : view_.pods) {
    if (!has_gate(pod) || is_being_deleted(pod) || has_final_phase(pod)) continue;
    const Text name = pod_set_of(pod);
    if (room[name]-- <= 0) continue;
    Result<Json> started = started_pod(view_, surroundings_, pod, name);
    if (!started) {
      give_up_start(started.error());
      return true;
    }
    starts.emplace_back(pod, std::move(*started));
  }
  if (starts.empty()) return false;
  // Others may have been started that the cache does not show yet.
  const bool is_lone = view_.subject.is_pod() && !view_.subject.is_pod_group();
  if (!is_lone && waits_for_fresh_view()) return true;
  require_unit();
  for (const auto& [before, after] : starts) patch_pod(before, after);
  if (!has_live_pods()) set_way_out({op::Suspend{}});
  note_start();
  return true;
}

Transaction Planner::on_unit(std::vector<Action> actions) const {
  Transaction transaction;
  for (Action& action : actions) {
    transaction.operations.emplace_back(view_.unit->key(), std::move(action));
  }
  transaction.operations.front().precondition.revision = view_.unit->revision;
  return transaction;
}

void Planner::change_unit(std::vector<Action> actions) {
  step_.writes.emplace_back(on_unit(std::move(actions)));
}

void Planner::set_way_out(std::vector<Action> actions) {
  step_.way_out = on_unit(std::move(actions));
}

void Planner::require_unit() {
  if (view_.unit) change_unit({op::Require{}});
}

void Planner::create_unit(const Result<Demand>& demand, const List<OwnerReference>& owners) {
  if (!demand) return warn(demand.error());
  Result<Box<Definition>> unit = unit_for(view_.subject, *demand, surroundings_);
  if (!unit) return warn(unit.error());
  unit->edit().metadata.owner_references = owners;
  step_.writes.emplace_back(
      Transaction{{{(*unit)->key, op::Create{.definition = *unit, .create_namespace = true}}}});
  note_routine("CreatedWorkload", fmt::format("Created Workload: {}/{}", (*unit)->key.ns.view(),
                                              (*unit)->key.name.view()));
}

void Planner::manage_unit() {
  Box<Definition> unit = view_.unit->definition;
  Metadata& metadata = unit.edit().metadata;
  metadata.finalizers.push_back(live_pods_finalizer);
  if (is_charged() && !view_.kind->suspend.empty()) {
    set_label(metadata.annotations, names::adopted, "true");
  }
  if (!view_.subject.is_pod_group()) {
    set_label(metadata.labels, job_uid_label, view_.subject.uid);
    set_label(metadata.annotations, annotation::job_api_group, view_.subject.group);
    set_label(metadata.annotations, annotation::job_kind, view_.subject.kind);
    set_label(metadata.annotations, names::job_name, view_.subject.name);
  }
  change_unit({op::Update{unit}});
}

Box<Definition> Planner::without_finalizers() const {
  Box<Definition> unit = view_.unit->definition;
  unit.edit().metadata.finalizers.erase_if(
      [](const Text& name) { return name == in_use_finalizer || name == live_pods_finalizer; });
  return unit;
}

void Planner::finish_unit(std::string_view reason, const std::string& message) {
  std::vector<Action> actions;
  if (!is_finished()) {
    actions.emplace_back(op::Finish{.reason = reason, .message = message});
    const Key& key = view_.unit->key();
    note_routine("FinishedWorkload", fmt::format("Workload '{}/{}' is declared finished",
                                                 key.ns.view(), key.name.view()));
  }
  if (const Box<Definition> freed = without_finalizers(); freed != view_.unit->definition) {
    actions.emplace_back(op::Update{freed});
  }
  if (!actions.empty()) change_unit(std::move(actions));
}

void Planner::remove_unit() {
  const Box<Definition> freed = without_finalizers();
  const bool is_deleted = bool(view_.unit->metadata().deletion_time);
  std::vector<Action> actions;
  // Another's finalizer would otherwise keep the quota too.
  if (!is_finished() && !freed->metadata.finalizers.empty()) {
    actions.emplace_back(op::Finish{.reason = reason::stopped, .message = "The unit was deleted"});
  }
  if (freed != view_.unit->definition) actions.emplace_back(op::Update{freed});
  if (!is_deleted) actions.emplace_back(op::Delete{});
  if (!actions.empty()) change_unit(std::move(actions));
}

void Planner::release_unit(std::vector<Action> first, std::vector<Action> last) {
  first.emplace_back(op::Release{});
  if (find_condition(status().conditions, condition::pods_ready) != nullptr) {
    first.emplace_back(pods_ready(false, reason::wait_for_start));
  }
  first.insert(first.end(), last.begin(), last.end());
  change_unit(std::move(first));
}

bool Planner::revise_unit(const Demand& demand) {
  const Result<Box<Definition>> wanted = unit_for(view_.subject, demand, surroundings_);
  if (!wanted) {
    warn(wanted.error());
    // A job that cannot start must not keep the quota from others.
    if (is_charged() && !waits_for_fresh_view()) remove_unit();
    return true;
  }
  const bool is_same = asks_the_same(*view_.unit, **wanted);
  const Box<Definition> revised = revised_unit(*view_.unit, **wanted, is_same && is_charged());
  if (!revised) return false;
  std::vector<Action> actions;
  for (const ReclaimablePods& pods : status().reclaimable_pods) {
    if (!is_same) actions.emplace_back(op::SetReclaimable{{pods.name, 0}});
  }
  actions.emplace_back(op::Update{revised});
  if (!is_same) note_routine("UpdatedWorkload", "Its unit was updated to match it");
  if (is_same || !is_charged()) {
    change_unit(std::move(actions));
  } else if (!waits_for_fresh_view()) {
    release_unit({}, std::move(actions));
  }
  return true;
}

bool Planner::follow_priority_class(const Demand& demand) {
  const Text& asked = label_of(demand.object, names::priority_class);
  const Box<PriorityClassRef>& has = view_.unit->spec_as<UnitSpec>().priority_class_ref;
  if (asked.empty() || !has || has->name == asked) return false;
  const Result<Box<Definition>> wanted = unit_for(view_.subject, demand, surroundings_);
  const Box<Definition> revised =
      wanted ? revised_unit(*view_.unit, **wanted, true) : Box<Definition>();
  if (revised) change_unit({op::Update{revised}});
  return bool(revised);
}

bool Planner::report(bool pods_are_ready, const List<ReclaimablePods>& reclaimable) {
  std::vector<Action> actions;
  for (const ReclaimablePods& pods : reclaimable) {
    const std::int32_t reported = reported_reclaimable(pods.name);
    if (pods.count > reported || (pods.count < reported && !is_charged())) {
      actions.emplace_back(op::SetReclaimable{pods});
    }
  }
  const Condition* old = find_condition(status().conditions, condition::pods_ready);
  const bool was_ready = old != nullptr && old->status == Truth::True;
  if (why_not_running().empty() && (old == nullptr || was_ready != pods_are_ready)) {
    const bool recovers = old != nullptr && old->reason == reason::wait_for_recovery;
    actions.emplace_back(pods_are_ready ? pods_ready(true, recovers ? "Recovered" : "Started")
                                        : pods_ready(false, was_ready ? reason::wait_for_recovery
                                                                      : reason::wait_for_start));
  }
  if (actions.empty()) return false;
  change_unit(std::move(actions));
  return true;
}

void Planner::give_up_start(const Error& error) {
  if (error.code == Code::NotFound) return warn(error);
  note("FailedToStart", to_string(error), true);
  // While other pods run on its quota the unit must stay.
  if (!has_live_pods() && !waits_for_fresh_view()) finish_unit("FailedToStart", to_string(error));
}

void Planner::note(std::string_view reason, std::string message, bool is_warning) {
  if (std::optional<JobEvent> event = event_on(view_, reason, std::move(message), is_warning)) {
    step_.events.push_back(std::move(*event));
  }
}

void Planner::note_routine(std::string_view reason, std::string message) {
  if (std::optional<JobEvent> event = event_on(view_, reason, std::move(message), false)) {
    event->is_routine = true;
    step_.events.push_back(*std::move(event));
  }
}

void Planner::warn(const Error& error) { note("NotQueued", to_string(error), true); }

void Planner::note_start() {
  note("Started", "Admitted by clusterQueue " + status().admission->cluster_queue.str());
}

void Planner::note_wait() {
  const Condition* why = explaining_condition(view_.unit->spec_as<UnitSpec>(), status());
  if (why != nullptr && why->reason != reason::pending_evaluation) {
    note(why->reason, why->message.str());
  }
}

}  // namespace sluice::gate
