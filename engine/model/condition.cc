#include "engine/model/condition.h"

#include <utility>

namespace sluice {

void set_condition(Conditions& conditions, Condition condition) {
  const Condition* old = find_condition(conditions, condition.type);
  if (old == nullptr) {
    conditions.push_back(std::move(condition));
    return;
  }
  if (old->status == condition.status) condition.last_transition_time = old->last_transition_time;
  if (*old == condition) return;  // The list stays shared.
  const auto index = static_cast<std::size_t>(old - conditions.begin());
  conditions.edit()[index] = std::move(condition);
}

void remove_condition(Conditions& conditions, std::string_view type) {
  // Copied, since `type` may point into the list.
  conditions.erase_if([doomed = Text(type)](const Condition& c) { return c.type == doomed; });
}

}  // namespace sluice
