#include "net/kube/unit_events.h"

#include <fmt/core.h>

#include <algorithm>

namespace sluice::kube {
namespace {

struct Transition {
  Cause cause;
  std::string_view reason;
  std::string_view condition;  // Whose message says more.
  std::string_view message;    // If that has none.
  bool warning = false;
};

constexpr Transition transitions[] = {
    {Cause::Created, "Created", "", "The workload was created"},
    {Cause::Imported, "Imported", "", "The workload was imported"},
    {Cause::Waiting, "Pending", condition::quota_reserved, "The workload is waiting", true},
    {Cause::Reserved, "QuotaReserved", condition::quota_reserved, "Quota is reserved"},
    {Cause::Admitted, "Admitted", condition::quota_reserved, "The workload is admitted"},
    {Cause::Evicted, "Evicted", condition::evicted, "The workload is evicted", true},
    {Cause::Preempted, "Preempted", condition::preempted, "The workload is preempted", true},
    {Cause::Released, "Released", "", "The reservation was given back"},
    {Cause::Requeued, "Requeued", condition::requeued, "The workload is queued again"},
    {Cause::Finished, "Finished", condition::finished, "The workload has finished"},
    {Cause::Deactivated, "Deactivated", "", "The workload is deactivated"},
    {Cause::Reactivated, "Reactivated", "", "The workload is active again"},
    {Cause::HoldTaken, "Preempting", "", "Quota is held while other workloads stop"},
    {Cause::Claimed, "Claimed", "", "A worker has claimed the workload"},
    {Cause::Reprioritized, "Reprioritized", "", "Its priority class has a new value"},
    {Cause::DeletionRequested, "Deleting", "", "The workload waits for its finalizers"},
    {Cause::Deleted, "Deleted", "", "The workload was deleted"},
    {Cause::Undeleted, "Undeleted", "", "The workload's deletion was undone"},
};

Object event_of(const Transition& transition, const Object& unit, Timestamp time) {
  const Key& key = unit.key();
  const std::uint64_t revision = number(unit.revision);
  // Fixed width, so that names sort by revision.
  Object event =
      make_object({Kind::Event, key.ns, fmt::format("{}.{:016x}", key.name.view(), revision)});
  event.revision = unit.revision;
  Metadata& metadata = event.definition.edit().metadata;
  metadata.uid = {unit.metadata().uid.high, unit.metadata().uid.low ^ revision};
  metadata.creation_time = time;

  const Condition* detail = find_condition(conditions_of(unit), transition.condition);
  const bool detailed = detail != nullptr && !detail->message.empty();
  EventSpec& spec = event.edit_spec<Box<EventSpec>>().edit();
  spec.involved_object = {.kind = info(Kind::Unit).name,
                          .ns = key.ns,
                          .name = key.name,
                          .uid = to_string(unit.metadata().uid),
                          .api_version = api_version(Kind::Unit),
                          .resource_version = std::to_string(revision)};
  spec.type = transition.warning ? "Warning" : "Normal";
  spec.reason = transition.reason;
  spec.message = detailed ? detail->message : Text(transition.message);
  spec.source.component = spec.reporting_component = "sluice";
  spec.first_timestamp = spec.last_timestamp = spec.event_time = time;
  spec.count = 1;
  return event;
}

}  // namespace

std::optional<Key> involved_unit(const Filter& filter) {
  Key unit{Kind::Unit, filter.ns, {}};
  for (const FieldRequirement& required : filter.fields) {
    if (required.negated) continue;
    if (required.field == Field::InvolvedName) unit.name = required.value;
    if (required.field == Field::InvolvedNamespace) unit.ns = required.value;
  }
  if (unit.name.empty() || unit.ns.empty()) return std::nullopt;
  return unit;
}

std::vector<ObjectPtr> transition_events(std::span<const api::HistoryEntry> history,
                                         const Filter& filter) {
  std::vector<ObjectPtr> events;
  for (const api::HistoryEntry& entry : history) {
    const auto* found = std::ranges::find(transitions, entry.change.cause, &Transition::cause);
    if (found == std::end(transitions)) continue;
    auto event = std::make_shared<const Object>(event_of(*found, *entry.change.object, entry.time));
    if (matches(filter, *event)) events.push_back(std::move(event));
  }
  return events;
}

}  // namespace sluice::kube
