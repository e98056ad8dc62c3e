#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/quantity.h"
#include "engine/model/time.h"

// The settings that affect decisions. They are one stored object, so that the journal alone
// explains every decision. Names follow Kueue's configuration where it has the same setting.
namespace sluice {

inline constexpr std::string_view settings_name = "settings";

enum class ShareStrategy : std::uint8_t { LessThanOrEqualToFinalShare, LessThanInitialShare };

struct FairSharingSettings {
  List<ShareStrategy> preemption_strategies;  // Empty means both.

  bool operator==(const FairSharingSettings&) const = default;
};

struct AdmissionFairSharingSettings {
  Duration usage_half_life_time{};
  Duration usage_sampling_interval = std::chrono::minutes(5);
  List<ResourceQuantity> resource_weights;  // 1 for a resource that is not listed.

  bool operator==(const AdmissionFairSharingSettings&) const = default;
};

enum class RequeueTimestamp : std::uint8_t { Eviction, Creation };

struct RequeuingStrategy {
  RequeueTimestamp timestamp = RequeueTimestamp::Eviction;
  std::optional<std::int32_t> backoff_limit_count;
  std::int32_t backoff_base_seconds = 60;
  std::int32_t backoff_max_seconds = 3600;

  bool operator==(const RequeuingStrategy&) const = default;
};

struct PodsReadySettings {
  Duration timeout = std::chrono::minutes(30);
  std::optional<Duration> recovery_timeout;  // Equal to `timeout` if absent; zero turns it off.
  bool block_admission = false;
  RequeuingStrategy requeuing_strategy;

  bool operator==(const PodsReadySettings&) const = default;
};

enum class TransformStrategy : std::uint8_t { Retain, Replace };

struct Transformation {
  Text input;
  TransformStrategy strategy = TransformStrategy::Retain;
  Text multiply_by;
  List<ResourceQuantity> outputs;

  bool operator==(const Transformation&) const = default;
};

enum class QuotaCheckStrategy : std::uint8_t { BlockUndeclared, IgnoreUndeclared };

struct ResourceSettings {
  List<Text> exclude_resource_prefixes;
  List<Transformation> transformations;
  QuotaCheckStrategy quota_check_strategy = QuotaCheckStrategy::BlockUndeclared;

  bool operator==(const ResourceSettings&) const = default;
};

struct Settings {
  // Each of these three is on if present.
  Box<FairSharingSettings> fair_sharing;
  Box<AdmissionFairSharingSettings> admission_fair_sharing;
  Box<PodsReadySettings> wait_for_pods_ready;
  ResourceSettings resources;
  std::optional<Duration> keep_finished = std::chrono::hours(24);  // Absent is "forever".

  bool operator==(const Settings&) const = default;
};

}  // namespace sluice
