#include <algorithm>
#include <array>

#include "engine/model/limits.h"
#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

constexpr std::array engine_unit_conditions{
    condition::quota_reserved, condition::admitted, condition::evicted,
    condition::preempted,      condition::requeued, condition::deactivation_target,
    condition::finished,       condition::queuing};
static_assert(engine_unit_conditions.size() <= limits::engine_conditions_max);

// The engine repeats a client's message after a few words of its own.
constexpr std::size_t stored_message_bytes_max = limits::condition_message_bytes_max + limits::kib;

std::size_t count_client_conditions(const Object& object) {
  return std::ranges::count_if(conditions_of(object), [&](const Condition& condition) {
    return !is_engine_condition(object.kind(), condition);
  });
}

}  // namespace

bool is_engine_condition(Kind kind, const Condition& condition) {
  if (kind == Kind::Unit) {
    return std::ranges::find(engine_unit_conditions, condition.type.view()) !=
           engine_unit_conditions.end();
  }
  return kind != Kind::AdmissionCheck && condition.type == condition::active;
}

void inspect_conditions(const Inspector& at, const Conditions& conditions) {
  // What is past even the engine's room is told the limit for clients.
  if (conditions.size() > limits::conditions_max + limits::engine_conditions_max) {
    at.count(conditions.size(), 0, limits::conditions_max);
  }
  at.distinct(conditions, "type", &Condition::type);
  at.each(conditions, [](const Inspector& item, const Condition& condition) {
    item["type"].shaped(condition.type, syntax::qualified_name);
    item["reason"].shaped(condition.reason, syntax::condition_reason);
    item["message"].text(condition.message, condition.message.size() > stored_message_bytes_max
                                                ? limits::condition_message_bytes_max
                                                : any_number);
    item["lastTransitionTime"].time(condition.last_transition_time);
    item["observedGeneration"].at_least(condition.observed_generation, 0);
  });
}

void inspect_conditions_update(const Inspector& at, const Object& before, const Object& after) {
  const Conditions& conditions = conditions_of(after);
  if (conditions.size() > limits::conditions_max &&
      count_client_conditions(after) > count_client_conditions(before)) {
    at.count(conditions.size(), 0, limits::conditions_max);
  }
  at.each(conditions, [&](const Inspector& item, const Condition& condition) {
    if (condition.message.size() <= limits::condition_message_bytes_max) return;
    const Condition* old = find_condition(conditions_of(before), condition.type);
    if (old != nullptr && old->message == condition.message) return;
    item["message"].text(condition.message, limits::condition_message_bytes_max);
  });
}

}  // namespace sluice::validation
