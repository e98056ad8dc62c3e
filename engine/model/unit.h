#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/model/condition.h"
#include "engine/model/key.h"
#include "engine/model/pod.h"

namespace sluice {

// How a job numbers its pods. It is kept for clients, and admission does not read it.
struct TopologyRequest {
  Text pod_index_label;
  Text sub_group_index_label;
  std::optional<std::int32_t> sub_group_count;

  bool operator==(const TopologyRequest&) const = default;
};

struct PodSet {
  Text name = "main";
  std::int32_t count = 1;
  std::optional<std::int32_t> min_count;  // Set to allow admission with fewer pods.
  bool spot = false;                      // Totalled apart and not charged to quota.
  PodTemplate pod;
  Box<TopologyRequest> topology_request;

  bool operator==(const PodSet&) const = default;
};

struct PriorityClassRef {
  Kind kind = Kind::WorkloadPriorityClass;  // Or Kind::PriorityClass.
  Text name;

  bool operator==(const PriorityClassRef&) const = default;
};

// Makes a unit one for workers to claim.
struct ClaimPolicy {
  std::int32_t max_attempts = 3;  // The unit fails when this many have failed or lost their lease.
  // The wait before it is queued again, doubled for each further failure.
  Duration backoff = std::chrono::seconds(1);

  bool operator==(const ClaimPolicy&) const = default;
};

// What must have happened before a unit may start: all that is set. It cannot change.
struct StartRule {
  std::optional<Duration> delay;  // From the unit's creation.
  std::optional<Timestamp> not_before;
  List<Text> after;  // Earlier units of its namespace, which must succeed.

  bool operator==(const StartRule&) const = default;
};

struct UnitSpec {
  List<PodSet> pod_sets;
  Text queue_name;                       // A local queue in the unit's namespace.
  std::optional<std::int32_t> priority;  // The engine fills it in from the class, if that exists.
  Box<PriorityClassRef> priority_class_ref;
  std::optional<std::int32_t> maximum_execution_time_seconds;
  bool active = true;
  bool queuing_condition = false;  // Keep KubeDL's Queuing condition.
  Box<ClaimPolicy> claim_policy;
  Text payload;  // Any bytes; sluice never looks inside.
  Box<StartRule> start;

  bool operator==(const UnitSpec&) const = default;
};

struct PodSetAssignment {
  Text name;
  Labels flavors;  // From resource to flavor.
  Amounts resource_usage;
  std::optional<std::int32_t> count;  // The pod set's count if absent.

  bool operator==(const PodSetAssignment&) const = default;
};

// The devices of one flavor and resource that are a unit's own. It may have none of them.
struct DeviceGrant {
  Text flavor;
  Text resource;
  List<Text> names;

  bool operator==(const DeviceGrant&) const = default;
};

// A reservation of quota.
struct Admission {
  Text cluster_queue;
  List<PodSetAssignment> pod_set_assignments;
  List<DeviceGrant> devices;  // The engine's own. A hold has none.

  bool operator==(const Admission&) const = default;
};

// The quota that is kept for a preemptor while its victims stop.
struct Hold {
  Admission admission;
  Revision taken_at{};
  Timestamp since;

  bool operator==(const Hold&) const = default;
};

// A worker's lease. Renewals are not stored, so it has no end time.
struct Claim {
  Text holder;
  Duration lease{};
  bool from_submission = false;  // The unit was submitted claimed, and fails if the lease ends.
  Timestamp since;               // When a worker took it. Set by the engine.

  bool operator==(const Claim&) const = default;
};

enum class CheckVerdict : std::uint8_t { Pending, Ready, Retry, Rejected };

struct PodSetUpdate {
  Text name;
  Labels labels;
  Labels annotations;
  Labels node_selector;
  List<Toleration> tolerations;

  bool operator==(const PodSetUpdate&) const = default;
};

struct CheckState {
  Text name;
  CheckVerdict state = CheckVerdict::Pending;
  Timestamp last_transition_time;
  Text message;
  std::optional<std::int32_t> requeue_after_seconds;
  std::optional<std::int32_t> retry_count;
  List<PodSetUpdate> pod_set_updates;

  bool operator==(const CheckState&) const = default;
};

struct ReclaimablePods {
  Text name;
  std::int32_t count = 0;

  bool operator==(const ReclaimablePods&) const = default;
};

struct RequeueState {
  std::optional<std::int32_t> count;
  std::optional<Timestamp> requeue_at;

  bool operator==(const RequeueState&) const = default;
};

struct PodSetRequest {
  Text name;
  Amounts resources;

  bool operator==(const PodSetRequest&) const = default;
};

struct EvictionCount {
  Text reason;
  Text underlying_cause;
  std::int32_t count = 0;

  bool operator==(const EvictionCount&) const = default;
};

struct FailedAttempt {
  Timestamp time;
  Text holder;
  Text message;

  bool operator==(const FailedAttempt&) const = default;
};

// What only some units have. A status has none rather than an empty one.
struct UnitProgress {
  bool delayed = false;  // A timer clears it, so that readiness needs no clock.
  // One bit for each name of StartRule::after, from the lowest of the first byte. It is set until
  // that unit has succeeded. Empty if none is set.
  Text awaited;
  std::int32_t failed_attempts = 0;       // Since its creation or its last retry.
  List<FailedAttempt> errors;             // The newest, oldest first. A retry keeps them.
  Text result;                            // Any bytes; sluice never looks inside.
  std::optional<std::int32_t> exit_code;  // Of the command that last ended by itself.
  std::optional<Timestamp> undeleted_at;  // A finished unit's retention starts again then.
  Revision arrived_at{};                  // Of its first creation, if it has been gone since.

  bool operator==(const UnitProgress&) const = default;
};

struct UnitStatus {
  Conditions conditions;
  Box<Admission> admission;  // Present exactly while reserved, and kept by a finished unit.
  List<CheckState> admission_checks;
  List<ReclaimablePods> reclaimable_pods;
  Box<RequeueState> requeue_state;
  List<PodSetRequest> resource_requests;
  List<EvictionCount> evictions;  // schedulingStats.evictions
  std::optional<std::int32_t> accumulated_past_execution_time_seconds;

  // The engine's own. It ignores what a client writes to these.
  Box<Hold> hold;
  Box<Claim> claim;
  Box<UnitProgress> progress;
  Revision epoch{};            // Of the last reservation or claim: the fencing token.
  Revision reserved_at{};      // Of the last reservation; it orders victims.
  Revision requeued_at{};      // Of an eviction that sent the unit to the back of its queue.
  bool has_preempted = false;  // It may not preempt again until its cohort tree gets an input.
  // Set by each reservation since 0.2. Usage totals count an older one only while it is active.
  bool counts_until_release = false;

  bool operator==(const UnitStatus&) const = default;
};

enum class Phase : std::uint8_t { Pending, Reserved, Admitted, Evicting, Finished, Inactive };

// Finished; else Evicting while an evicted unit still has its reservation; else Admitted or
// Reserved; else Inactive or Pending.
Phase phase_of(const UnitSpec& spec, const UnitStatus& status);
std::string_view to_string(Phase phase);  // In lower case.
std::optional<Phase> parse_phase(std::string_view text);

// Empty unless the unit has finished. Every reason but Succeeded is a failure.
std::string_view outcome_of(const UnitStatus& status);
namespace outcome {
inline constexpr std::string_view succeeded = "succeeded";
inline constexpr std::string_view failed = "failed";
}  // namespace outcome

const UnitProgress& progress_of(const UnitStatus& status);  // An empty one if it has none.

// The places in StartRule::after whose bit is set in `awaited`, and not in `except`.
std::vector<std::size_t> awaited_places(std::string_view awaited, std::string_view except = {});

// The condition whose reason and message say why the unit is in its phase, or null.
const Condition* explaining_condition(const UnitSpec& spec, const UnitStatus& status);

}  // namespace sluice
