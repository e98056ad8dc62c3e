#pragma once

#include <string_view>

// The labels, annotations and finalizers that the gate reads and writes. Most are Kueue's.
namespace sluice::gate::names {

// Labels that users put on a job or a pod.
inline constexpr std::string_view queue = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view priority_class = "kueue.x-k8s.io/priority-class";
inline constexpr std::string_view time_limit = "kueue.x-k8s.io/max-exec-time-seconds";
inline constexpr std::string_view group_name = "kueue.x-k8s.io/pod-group-name";  // Or annotation.

// The local queue, if their namespace has it, of those that name none.
inline constexpr std::string_view default_queue = "default";

// Annotations that users put there.
inline constexpr std::string_view min_parallelism = "kueue.x-k8s.io/job-min-parallelism";
inline constexpr std::string_view completions_follow =
    "kueue.x-k8s.io/job-completions-equal-parallelism";
inline constexpr std::string_view group_size = "kueue.x-k8s.io/pod-group-total-count";
inline constexpr std::string_view group_fast_admission = "kueue.x-k8s.io/pod-group-fast-admission";
inline constexpr std::string_view group_serving = "kueue.x-k8s.io/pod-group-serving";
inline constexpr std::string_view group_retriable = "kueue.x-k8s.io/retriable-in-group";

// The scheduling gate that holds a pod.
inline constexpr std::string_view scheduling_gate = "kueue.x-k8s.io/admission";
// A label, "true", on each pod that is born gated. On a plain pod also a finalizer.
inline constexpr std::string_view managed = "kueue.x-k8s.io/managed";

// Labels that a start puts on pods.
inline constexpr std::string_view pod_set = "kueue.x-k8s.io/podset";
inline constexpr std::string_view local_queue = "kueue.x-k8s.io/local-queue-name";
inline constexpr std::string_view cluster_queue = "kueue.x-k8s.io/cluster-queue-name";
inline constexpr std::string_view job_uid = "sluice/job-uid";  // Not on plain pods.

// Annotations that only the gate may write.
inline constexpr std::string_view stamp = "sluice/epoch";  // The epoch that started a job or pod.
// On a started job, as JSON: the fields that the start changed, as they were before it.
inline constexpr std::string_view restore = "sluice/restore";
// On a pod of a group: its pod set. Until the start it is only a wish for that set's name.
inline constexpr std::string_view role_hash = "kueue.x-k8s.io/role-hash";
inline constexpr std::string_view unit_name = "kueue.x-k8s.io/workload";  // On a started pod.
// On a labelled part of a job that is not queued: that job's uid, which makes the part queue by
// itself. Operators copy annotations to further parts, for which the uid is then wrong.
inline constexpr std::string_view unqueued_parent = "sluice/unqueued-parent";

// Annotations of units, where the prefix "sluice/" is the engine's.
inline constexpr std::string_view is_group = "kueue.x-k8s.io/is-group-workload";
inline constexpr std::string_view job_name = "sluice-gate/job-name";
// A hash of what the job asked for, before the cluster's defaults, which may change while it runs.
inline constexpr std::string_view job_hash = "sluice-gate/job-hash";
// Another controller started the job, so its pods are not born with the label `job_uid`.
inline constexpr std::string_view adopted = "sluice-gate/adopted";

}  // namespace sluice::gate::names
