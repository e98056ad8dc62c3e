#include "net/service/waiters.h"

namespace sluice::service {
namespace {

bool has_reached(const Object& unit, Phase goal) {
  const Phase phase = phase_of(unit);
  if (phase == goal) return true;
  if (phase != Phase::Admitted && phase != Phase::Finished) return false;
  const Conditions& conditions = conditions_of(unit);
  return (goal == Phase::Reserved && is_true(conditions, condition::quota_reserved)) ||
         (goal == Phase::Admitted && is_true(conditions, condition::admitted));
}

// `object` is the last version if it is `gone`, and null if that is not known.
Waiters::Waiting::Outcome judge_wait(const api::Wait& request, const ObjectPtr& object, bool gone) {
  if (std::holds_alternative<api::DeletionGoal>(request.goal)) {
    if (gone) return object;
    return std::nullopt;
  }
  if (const auto* goal = std::get_if<api::ConditionGoal>(&request.goal);
      goal != nullptr && object) {
    const Condition* const found = find_condition(conditions_of(*object), goal->type);
    if (found != nullptr && found->status == goal->status) return object;
  }
  if (const auto* goal = std::get_if<Phase>(&request.goal); goal != nullptr && object) {
    if (has_reached(*object, *goal)) return object;
    if (phase_of(*object) == Phase::Finished) {
      return fail(Code::Conflict, fmt::format("{} has finished, so it will not become {}",
                                              to_string(request.key), to_string(*goal)));
    }
  }
  if (gone) return not_found(request.key);
  return std::nullopt;
}

}  // namespace

void Waiters::wait(api::Wait request, Return<ObjectPtr> to, Ticket ticket) {
  if (std::holds_alternative<Phase>(request.goal) && request.key.kind != Kind::Unit) {
    return pipeline_.answer(
        std::move(to),
        fail(Code::Invalid, to_string(request.key) + " has no phase; wait for a condition"));
  }
  const ObjectPtr object = pipeline_.engine().find(request.key);
  if (auto outcome = judge_wait(request, object, !object)) {
    return pipeline_.answer(std::move(to), std::move(*outcome));
  }
  wait_queue_.enter(std::move(request), std::move(to), ticket);
}

void Waiters::observe(std::span<const Change> changes) {
  if (wait_queue_.empty()) return;
  for (const Change& change : changes) {
    offer(change.key(), change.object, change.type == ChangeType::Deleted);
  }
}

void Waiters::look_again() {
  for (const Key& key : wait_queue_.keys()) {
    const ObjectPtr object = pipeline_.engine().find(key);
    offer(key, object, !object);
  }
}

void Waiters::offer(const Key& key, const ObjectPtr& object, bool gone) {
  wait_queue_.serve(
      key, [&](const Waiting::Waiter& waiter) { return judge_wait(waiter.request, object, gone); },
      [] { return false; });
}

}  // namespace sluice::service
