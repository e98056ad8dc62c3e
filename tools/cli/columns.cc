#include "tools/cli/columns.h"

#include <fmt/core.h>

#include "engine/quota/requests.h"
#include "tools/command/output.h"

namespace sluice::cli {
namespace {

using Cells = std::vector<Cell>;

// "admitted" needs no "Admitted" beside it.
const Condition* telling_condition(const Object& unit) {
  const Condition* why =
      explaining_condition(unit.spec_as<UnitSpec>(), unit.status_as<UnitStatus>());
  return why != nullptr && why->reason == condition::admitted ? nullptr : why;
}

Cells unit_cells(const Object& unit, Timestamp now) {
  const auto& spec = unit.spec_as<UnitSpec>();
  const auto& status = unit.status_as<UnitStatus>();
  const Condition* why = telling_condition(unit);
  return {{"QUEUE", spec.queue_name.str()},
          {"PHASE", std::string(to_string(phase_of(unit)))},
          {"REASON", why == nullptr ? "" : why->reason.str()},
          {"PRIORITY", std::to_string(spec.priority.value_or(0))},
          {"WAITED", format_age(time_waited(unit, now))},
          {"REQUESTS", format_amounts(total_requests(spec).charged)},
          {"RESERVED-IN", status.admission ? status.admission->cluster_queue.str() : "", true},
          {"HOLDER", status.claim ? status.claim->holder.str() : "", true},
          {"MESSAGE", why == nullptr ? "" : why->message.str(), true}};
}

std::string activity(const Object& object) {
  const Condition* active = find_condition(conditions_of(object), condition::active);
  if (active == nullptr) return "";
  return active->status == Truth::True ? "active" : active->reason.str();
}

Amounts reserved_amounts(const QueueStatus& status) {
  Amounts totals;
  for (const FlavorUsage& flavor : status.flavors_reservation) {
    for (const ResourceUsage& usage : flavor.resources) add_to(totals, usage.name, usage.total);
  }
  return totals;
}

Amounts nominal_amounts(const List<ResourceGroup>& groups) {
  Amounts totals;
  for (const ResourceGroup& group : groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        add_to(totals, quota.name, to_amount(quota.name, quota.nominal_quota.value()));
      }
    }
  }
  return totals;
}

Cells queue_cells(const Object& queue, Cell parent) {
  const auto& status = queue.status_as<QueueStatus>();
  return {std::move(parent),
          {"STATE", activity(queue)},
          {"PENDING", std::to_string(status.pending_workloads)},
          {"RESERVING", std::to_string(status.reserving_workloads), true},
          {"ADMITTED", std::to_string(status.admitted_workloads)},
          {"RESERVED", format_amounts(reserved_amounts(status))}};
}

Cells cluster_queue_cells(const Object& queue) {
  const auto& spec = queue.spec_as<ClusterQueueSpec>();
  const bool strict = spec.queueing_strategy == QueueingStrategy::StrictFIFO;
  Cells cells = queue_cells(queue, {"COHORT", spec.cohort_name.str()});
  cells.push_back({"QUOTA", format_amounts(nominal_amounts(spec.resource_groups))});
  cells.push_back({"STRATEGY", strict ? "StrictFIFO" : "BestEffortFIFO", true});
  return cells;
}

Cells settings_cells(const Settings& settings) {
  const auto state = [](const auto& feature) { return feature ? "on" : "off"; };
  return {{"FAIR-SHARING", state(settings.fair_sharing)},
          {"ADMISSION-FAIR-SHARING", state(settings.admission_fair_sharing)},
          {"WAIT-FOR-PODS-READY", state(settings.wait_for_pods_ready)},
          {"KEEP-FINISHED",
           settings.keep_finished ? format_duration(*settings.keep_finished) : "forever"}};
}

Cells event_cells(const EventSpec& event) {
  return {
      {"TYPE", event.type.str()},
      {"REASON", event.reason.str()},
      {"OBJECT", lower_case(event.involved_object.kind) + '/' + event.involved_object.name.str()},
      {"MESSAGE", event.message.str()}};
}

}  // namespace

std::vector<Cell> cells_of(const Object& object, Timestamp now) {
  switch (object.kind()) {
    case Kind::Unit:
      return unit_cells(object, now);
    case Kind::ClusterQueue:
      return cluster_queue_cells(object);
    case Kind::LocalQueue:
      return queue_cells(object,
                         {"CLUSTER-QUEUE", object.spec_as<LocalQueueSpec>().cluster_queue.str()});
    case Kind::Cohort:
      return {
          {"PARENT", object.spec_as<CohortSpec>().parent_name.str()},
          {"QUOTA", format_amounts(nominal_amounts(object.spec_as<CohortSpec>().resource_groups))}};
    case Kind::ResourceFlavor:
      return {{"NODE-LABELS", format_labels(object.spec_as<FlavorSpec>().node_labels)}};
    case Kind::AdmissionCheck:
      return {{"CONTROLLER", object.spec_as<CheckSpec>().controller_name.str()},
              {"STATE", activity(object)}};
    case Kind::PriorityClass:
    case Kind::WorkloadPriorityClass:
      return {{"VALUE", std::to_string(object.spec_as<PriorityClassSpec>().value)},
              {"DESCRIPTION", object.spec_as<PriorityClassSpec>().description.str()}};
    case Kind::Namespace:
      return {{"STATE", object.metadata().deletion_time ? "terminating" : "active"}};
    case Kind::Lease:
      return {{"HOLDER", object.spec_as<Box<LeaseSpec>>()->holder_identity.value_or("").str()}};
    case Kind::Event:
      return event_cells(*object.spec_as<Box<EventSpec>>());
    case Kind::Settings:
      return settings_cells(*object.spec_as<Box<Settings>>());
  }
  return {};
}

std::string explanation(const Object& unit) {
  const Condition* why = telling_condition(unit);
  if (why == nullptr) return "";
  return fmt::format("{}{}{}", why->reason.view(), why->message.empty() ? "" : ": ",
                     why->message.view());
}

std::string standing(const Object& unit) {
  const std::string why = explanation(unit);
  return fmt::format("{}{}", to_string(phase_of(unit)),
                     why.empty() ? "" : fmt::format(" ({})", why));
}

ResourceUsage usage_of(const List<FlavorUsage>& usage, const Text& flavor, const Text& resource) {
  const FlavorUsage* of_flavor = find_named(usage, flavor);
  const ResourceUsage* found =
      of_flavor == nullptr ? nullptr : find_named(of_flavor->resources, resource);
  return found == nullptr ? ResourceUsage{} : *found;
}

std::string format_amounts(const Amounts& amounts) {
  Labels pairs;
  for (const ResourceAmount& entry : amounts)
    pairs.push_back({entry.name, format_amount(entry.name, entry.amount)});
  return format_labels(pairs);
}

std::string format_labels(const Labels& labels) {
  std::string text;
  for (const Label& label : labels) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ",", label.name.view(), label.value.view());
  }
  return text;
}

}  // namespace sluice::cli
