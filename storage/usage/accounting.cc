#include "storage/usage/accounting.h"

#include <algorithm>

#include "engine/books/unit_state.h"

namespace sluice::storage {
namespace {

Timestamp hour_of(Timestamp time) { return std::chrono::floor<std::chrono::hours>(time); }

UsageKey usage_key_of(const Object& unit, Timestamp hour) {
  // A reservation must end in the row where it began, and those of 0.1 began without an owner.
  return {hour, unit.key().ns, spec_of(unit).queue_name,
          status_of(unit).counts_until_release ? unit.metadata().owner : Text()};
}

// Totals are sums of differences, so each version must be counted as the release that wrote it did.
bool is_counted(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  return is_reserved(unit) && (status.counts_until_release || spec_of(unit).active || status.claim);
}

void add_charge(UsageRow& row, const Object& unit, WrappingSum sign, Duration hour_left) {
  for (const PairAmount& charged : charge_of(unit, *status_of(unit).admission)) {
    const WrappingSum change = sign * charged.amount;
    row.add(ResourceCharge{charged.pair.resource, change, change * hour_left.count()});
  }
}

// Versions share their parts, so this compares addresses. A wrong `false` only costs work.
bool is_charged_alike(const Object& before, const Object& after) {
  return before.definition.get() == after.definition.get() &&
         status_of(before).admission.get() == status_of(after).admission.get() &&
         status_of(before).reclaimable_pods == status_of(after).reclaimable_pods;
}

Timestamp waiting_since(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  const bool was_put_back =
      !status.evictions.empty() || status.accumulated_past_execution_time_seconds;
  const Condition* stopped =
      was_put_back ? find_condition(status.conditions, condition::admitted) : nullptr;
  return stopped != nullptr ? stopped->last_transition_time : unit.metadata().creation_time;
}

}  // namespace

void account_change(UsageRows& usage, const Change& change, Timestamp time) {
  const Object& after = *change.object;
  if (after.kind() != Kind::Unit) return;
  const Object* before = change.previous.get();
  bool ends = before != nullptr && is_counted(*before);
  bool starts = change.type != ChangeType::Deleted && is_counted(after);
  if (!ends && !starts) return;
  if (ends && starts && is_charged_alike(*before, after)) ends = starts = false;

  const Timestamp hour = hour_of(time);
  const Duration hour_left = hour + usage_period - time;
  if (ends) add_charge(usage[usage_key_of(*before, hour)], *before, -WrappingSum{1}, hour_left);
  if (!starts && change.cause != Cause::Admitted && change.cause != Cause::Preempted) return;

  UsageRow& row = usage[usage_key_of(after, hour)];
  if (starts) add_charge(row, after, 1, hour_left);
  if (change.cause == Cause::Preempted) ++row.preemptions;
  if (change.cause == Cause::Admitted) {
    const Timestamp since = waiting_since(before != nullptr ? *before : after);
    const Duration wait = std::max(time - since, Duration::zero());  // Wall time can step back.
    row.add(UsageRow{
        .admissions = 1, .waited = static_cast<WrappingSum>(wait.count()), .wait_max = wait});
  }
}

void add_charge_from(UsageRows& usage, const UsageKey& queue, const ResourceCharge& more,
                     Timestamp time) {
  const Timestamp hour = hour_of(time);
  usage[{hour, queue.ns, queue.queue, queue.owner}].add(
      ResourceCharge{more.name, more.change, more.change * (hour + usage_period - time).count()});
}

void add_running(UsageRows& usage, const Object& object) {
  if (object.kind() != Kind::Unit || !is_counted(object)) return;
  add_charge(usage[usage_key_of(object, UsageKey::running)], object, 1, {});
}

}  // namespace sluice::storage
