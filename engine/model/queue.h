#pragma once

#include <cstdint>
#include <optional>

#include "engine/model/condition.h"
#include "engine/model/pod.h"

// The kinds that describe quota. Their members follow Kueue's v1beta2 fields.
namespace sluice {

// The devices that a flavor's quota of one resource stands for.
struct DevicePool {
  Text resource;
  List<Text> names;
  List<Text> out_of_service;  // Those of them that no further unit gets.

  bool operator==(const DevicePool&) const = default;
};

struct FlavorSpec {
  Labels node_labels;
  List<Taint> node_taints;
  List<Toleration> tolerations;
  List<DevicePool> devices;

  bool operator==(const FlavorSpec&) const = default;
};

struct CheckParameters {
  Text api_group;
  Text kind;
  Text name;

  bool operator==(const CheckParameters&) const = default;
};

struct CheckSpec {
  Text controller_name;
  Box<CheckParameters> parameters;

  bool operator==(const CheckSpec&) const = default;
};

struct CheckStatus {
  Conditions conditions;

  bool operator==(const CheckStatus&) const = default;
};

struct ResourceQuota {
  Text name;
  Quantity nominal_quota;
  std::optional<Quantity> borrowing_limit;
  std::optional<Quantity> lending_limit;

  bool operator==(const ResourceQuota&) const = default;
};

struct FlavorQuotas {
  Text name;
  List<ResourceQuota> resources;

  bool operator==(const FlavorQuotas&) const = default;
};

struct ResourceGroup {
  List<Text> covered_resources;
  List<FlavorQuotas> flavors;

  bool operator==(const ResourceGroup&) const = default;
};

struct FairSharing {
  Quantity weight{"1"};

  bool operator==(const FairSharing&) const = default;
};

struct CohortSpec {
  Text parent_name;
  List<ResourceGroup> resource_groups;
  Box<FairSharing> fair_sharing;

  bool operator==(const CohortSpec&) const = default;
};

enum class QueueingStrategy : std::uint8_t { BestEffortFIFO, StrictFIFO };
enum class StopPolicy : std::uint8_t { None, Hold, HoldAndDrain };
enum class FlavorSearch : std::uint8_t { MayStopSearch, TryNextFlavor };
enum class FlavorPreference : std::uint8_t { BorrowingOverPreemption, PreemptionOverBorrowing };
// Each field that has this type allows some of the values only.
enum class PreemptionPolicy : std::uint8_t { Never, LowerPriority, LowerOrNewerEqualPriority, Any };
enum class AdmissionMode : std::uint8_t { NoAdmissionFairSharing, UsageBasedAdmissionFairSharing };

struct FlavorFungibility {
  FlavorSearch when_can_borrow = FlavorSearch::MayStopSearch;
  FlavorSearch when_can_preempt = FlavorSearch::TryNextFlavor;
  std::optional<FlavorPreference> preference;

  bool operator==(const FlavorFungibility&) const = default;
};

struct BorrowWithinCohort {
  PreemptionPolicy policy = PreemptionPolicy::Never;
  std::optional<std::int32_t> max_priority_threshold;

  bool operator==(const BorrowWithinCohort&) const = default;
};

struct Preemption {
  PreemptionPolicy within_cluster_queue = PreemptionPolicy::Never;
  PreemptionPolicy reclaim_within_cohort = PreemptionPolicy::Never;
  BorrowWithinCohort borrow_within_cohort;

  bool operator==(const Preemption&) const = default;
};

struct CheckRule {
  Text name;
  List<Text> on_flavors;  // Empty means all of the queue's flavors.

  bool operator==(const CheckRule&) const = default;
};

struct CheckStrategy {
  List<CheckRule> admission_checks;

  bool operator==(const CheckStrategy&) const = default;
};

struct AdmissionScope {
  AdmissionMode admission_mode = AdmissionMode::NoAdmissionFairSharing;

  bool operator==(const AdmissionScope&) const = default;
};

struct ClusterQueueSpec {
  List<ResourceGroup> resource_groups;
  Text cohort_name;
  Box<LabelSelector> namespace_selector;  // An absent one matches no namespace.
  Box<CheckStrategy> admission_checks_strategy;
  Box<FairSharing> fair_sharing;
  Preemption preemption;
  FlavorFungibility flavor_fungibility;
  QueueingStrategy queueing_strategy = QueueingStrategy::BestEffortFIFO;
  StopPolicy stop_policy = StopPolicy::None;
  std::optional<AdmissionScope> admission_scope;

  bool operator==(const ClusterQueueSpec&) const = default;
};

struct LocalQueueSpec {
  Text cluster_queue;
  StopPolicy stop_policy = StopPolicy::None;
  Box<FairSharing> fair_sharing;

  bool operator==(const LocalQueueSpec&) const = default;
};

struct ResourceUsage {
  Text name;
  Amount total = 0;
  std::optional<Amount> borrowed;  // On cluster queues only.

  bool operator==(const ResourceUsage&) const = default;
};

struct FlavorUsage {
  Text name;
  List<ResourceUsage> resources;

  bool operator==(const FlavorUsage&) const = default;
};

// A local queue's decaying consumption, for usage-based admission fair sharing.
struct Consumption {
  Decimals consumed_resources;
  Timestamp last_update;

  bool operator==(const Consumption&) const = default;
};

struct FairSharingStatus {
  std::int64_t weighted_share = 0;
  Box<Consumption> admission_fair_sharing_status;

  bool operator==(const FairSharingStatus&) const = default;
};

// An owner's share is the largest part that it has of any resource that its queue could use.
struct OwnerUse {
  Text name;
  std::int32_t share_millionths = 0;
  Duration recent{};  // Its share, summed over time and halved with each half-life.

  bool operator==(const OwnerUse&) const = default;
};

// What orders the owners in a cluster queue where they take turns.
struct OwnerTurns {
  List<OwnerUse> owners;  // By name, without those that have nothing.
  Timestamp last_update;

  bool operator==(const OwnerTurns&) const = default;
};

// Of a cluster queue or a local queue.
struct QueueStatus {
  Conditions conditions;
  std::int32_t pending_workloads = 0;
  std::int32_t reserving_workloads = 0;
  std::int32_t admitted_workloads = 0;
  List<FlavorUsage> flavors_reservation;
  List<FlavorUsage> flavors_usage;
  Box<FairSharingStatus> fair_sharing;
  Box<OwnerTurns> owner_turns;

  bool operator==(const QueueStatus&) const = default;
};

struct CohortStatus {
  Box<FairSharingStatus> fair_sharing;

  bool operator==(const CohortStatus&) const = default;
};

}  // namespace sluice
