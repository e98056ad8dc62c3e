#pragma once

#include <string_view>

// Metadata that the engine acts on.
namespace sluice::annotation {

// On a cluster queue. "external": a controller sends the reservations.
inline constexpr std::string_view admission = "sluice/admission";
inline constexpr std::string_view admission_external = "external";
// On a cluster queue, a duration: sluice releases a unit that long after its eviction.
inline constexpr std::string_view release_deadline = "sluice/release-deadline";
// On a cluster queue, a duration: its units cannot be preempted for that long after admission.
inline constexpr std::string_view minimum_run_time = "sluice/minimum-run-time";
// On a cluster queue or a cohort: the first unit that must wait gets a plan, which none may delay.
// The value says in which order the others are tried.
inline constexpr std::string_view backfill = "sluice/backfill";
inline constexpr std::string_view backfill_arrival = "arrival";
inline constexpr std::string_view backfill_shortest = "shortest";
// On a cluster queue, a half-life: of two owners, the one that has used less of late goes first.
inline constexpr std::string_view owner_turns = "sluice/owner-turns";
// On a cluster queue, amounts: the most that the units of one owner may have at once.
inline constexpr std::string_view owner_cap = "sluice/owner-cap";
// On a cluster queue, a duration: a release deadline that holds for claimed units too.
inline constexpr std::string_view max_grace = "sluice/max-grace";
// On a cluster queue, amounts and a duration: what a new unit gets if it states none.
inline constexpr std::string_view default_request = "sluice/default-request";
inline constexpr std::string_view default_time_limit = "sluice/default-time-limit";
// On a unit: the name of the file in which its owner keeps its command. Nobody else may claim it.
inline constexpr std::string_view command = "sluice/command";
// On a new command: its owner has no worker. The engine replaces it by a condition.
inline constexpr std::string_view no_worker = "sluice/no-worker";
// On a unit, a name and a number: so many of its owner's units with that name may run at once.
inline constexpr std::string_view array = "sluice/array";
inline constexpr std::string_view array_limit = "sluice/array-limit";
// On a unit: the kind of the job that it stands for, as the Queuing condition names it.
inline constexpr std::string_view job_kind = "sluice/job-kind";
// On a unit: the API group of that kind, since several groups have a kind of one name.
inline constexpr std::string_view job_api_group = "sluice/job-api-group";
// On a unit, as JSON: the pod group and the jobs that it was made from, for those that follow.
inline constexpr std::string_view pod_group = "sluice/pod-group";
// On a unit: the priority class that it was given for want of one of its own.
inline constexpr std::string_view default_class = "sluice/default-class";
// On a unit, a duration: how long it runs once admitted. Estimates and backfill read it.
inline constexpr std::string_view expected_duration = "sluice/expected-duration";
// On a unit: it is not queued while this names anything.
inline constexpr std::string_view gated_by = "kueue.x-k8s.io/admission-gated-by";

}  // namespace sluice::annotation

namespace sluice {

inline constexpr std::string_view job_uid_label = "kueue.x-k8s.io/job-uid";
inline constexpr std::string_view namespace_name_label = "kubernetes.io/metadata.name";
inline constexpr std::string_view in_use_finalizer = "kueue.x-k8s.io/resource-in-use";

}  // namespace sluice
