#pragma once

#include <string_view>

// The reasons of conditions. Clients branch on these strings.
namespace sluice::reason {

// Why a unit waits.
inline constexpr std::string_view on_hold = "OnHold";
inline constexpr std::string_view misconfigured = "Misconfigured";
inline constexpr std::string_view suspended = "Suspended";
inline constexpr std::string_view admission_gated = "AdmissionGated";
inline constexpr std::string_view waiting_for_victims = "WaitingForPreemptedWorkloads";
inline constexpr std::string_view waiting_for_pods_ready = "WaitingForPodsReady";
inline constexpr std::string_view waiting_for_quota = "WaitingForQuota";
inline constexpr std::string_view exceeds_max_quota = "ExceedsMaxQuota";
inline constexpr std::string_view no_matching_flavor = "NoMatchingFlavor";
inline constexpr std::string_view pending_evaluation = "PendingEvaluation";
inline constexpr std::string_view delayed = "Delayed";
inline constexpr std::string_view waiting_for_dependencies = "WaitingForDependencies";
inline constexpr std::string_view attempt_failed = "AttemptFailed";
// Only explanations give these, since they follow usage.
inline constexpr std::string_view owner_at_cap = "OwnerAtCap";
inline constexpr std::string_view array_at_limit = "ArrayAtLimit";
inline constexpr std::string_view waiting_for_devices = "WaitingForDevices";

// Why it is not admitted.
inline constexpr std::string_view no_reservation = "NoReservation";
inline constexpr std::string_view unsatisfied_checks = "UnsatisfiedAdmissionChecks";

// Why it is evicted.
inline constexpr std::string_view preempted = "Preempted";
inline constexpr std::string_view pods_ready_timeout = "PodsReadyTimeout";
inline constexpr std::string_view admission_check = "AdmissionCheck";
inline constexpr std::string_view cluster_queue_stopped = "ClusterQueueStopped";
inline constexpr std::string_view local_queue_stopped = "LocalQueueStopped";
inline constexpr std::string_view deactivated = "Deactivated";
inline constexpr std::string_view claim_expired = "ClaimExpired";
inline constexpr std::string_view eviction_requested = "EvictionRequested";
inline constexpr std::string_view deleted = "Deleted";
inline constexpr std::string_view no_worker = "NoWorker";

// Why it is preempted.
inline constexpr std::string_view in_cluster_queue = "InClusterQueue";
inline constexpr std::string_view in_cohort_reclamation = "InCohortReclamation";
inline constexpr std::string_view in_cohort_while_borrowing = "InCohortReclaimWhileBorrowing";
inline constexpr std::string_view in_cohort_fair_sharing = "InCohortFairSharing";

// Why it is deactivated, besides admission_check.
inline constexpr std::string_view requeuing_limit_exceeded = "RequeuingLimitExceeded";
inline constexpr std::string_view execution_time_exceeded = "MaximumExecutionTimeExceeded";

// Why its pods are not ready.
inline constexpr std::string_view wait_for_start = "WaitForStart";
inline constexpr std::string_view wait_for_recovery = "WaitForRecovery";

// Why it is finished.
inline constexpr std::string_view succeeded = "Succeeded";
inline constexpr std::string_view failed = "Failed";
inline constexpr std::string_view stopped = "Stopped";
inline constexpr std::string_view owner_not_found = "OwnerNotFound";
inline constexpr std::string_view dependency_failed = "DependencyFailed";

}  // namespace sluice::reason
