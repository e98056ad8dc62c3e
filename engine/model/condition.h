#pragma once

#include <cstdint>
#include <string_view>

#include "engine/model/list.h"
#include "engine/model/text.h"
#include "engine/model/time.h"

namespace sluice {

enum class Truth : std::uint8_t { False, True, Unknown };

struct Condition {
  Text type;
  Truth status = Truth::False;
  Text reason;
  Text message;
  Timestamp last_transition_time;
  std::int64_t observed_generation = 0;  // Zero if the writer did not say.

  bool operator==(const Condition&) const = default;
};

using Conditions = List<Condition>;

inline const Condition* find_condition(const Conditions& conditions, std::string_view type) {
  for (const Condition& condition : conditions) {
    if (condition.type == type) return &condition;
  }
  return nullptr;
}

// The condition of that type if its status is True, else null.
inline const Condition* find_true(const Conditions& conditions, std::string_view type) {
  const Condition* found = find_condition(conditions, type);
  return found != nullptr && found->status == Truth::True ? found : nullptr;
}

inline bool is_true(const Conditions& conditions, std::string_view type) {
  return find_true(conditions, type) != nullptr;
}

// Replaces the condition of that type, or appends. The transition time moves only with the status.
void set_condition(Conditions& conditions, Condition condition);
void remove_condition(Conditions& conditions, std::string_view type);

// The types that mean something to the engine. Controllers may add others.
namespace condition {
inline constexpr std::string_view quota_reserved = "QuotaReserved";
inline constexpr std::string_view admitted = "Admitted";
inline constexpr std::string_view evicted = "Evicted";
inline constexpr std::string_view preempted = "Preempted";
inline constexpr std::string_view requeued = "Requeued";
inline constexpr std::string_view deactivation_target = "DeactivationTarget";
inline constexpr std::string_view pods_ready = "PodsReady";
inline constexpr std::string_view finished = "Finished";
inline constexpr std::string_view waiting_for_replacement_pods = "WaitingForReplacementPods";
inline constexpr std::string_view queuing = "Queuing";
inline constexpr std::string_view active = "Active";  // Of queues and admission checks.
}  // namespace condition

}  // namespace sluice
