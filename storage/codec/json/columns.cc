#include "storage/codec/json/columns.h"

#include <algorithm>

#include "engine/model/syntax.h"
#include "engine/quota/requests.h"

namespace sluice::codec {
namespace columns {
namespace {

using Row = const TableRow&;

constexpr Heading hidden{};
constexpr bool wide = true;

template <class T>
const T& spec(Row row) {
  return row.object.spec_as<T>();
}
template <class T>
const T& boxed_spec(Row row) {
  return *row.object.spec_as<Box<T>>();
}

Json text(const Text& value) { return value.empty() ? Json() : Json::string(value); }
Json age_of(Row row, Timestamp time) { return text(format_age(row.now - time)); }

template <class T, Text T::*Member>
Json spec_text(Row row) {
  return text(spec<T>(row).*Member);
}

constexpr Column name{
    {"Name"}, hidden, [](Row row) { return Json::string(row.object.key().name); }};
constexpr Column age{
    {"Age"}, hidden, [](Row row) { return age_of(row, row.object.metadata().creation_time); }};

// ---- Units

const UnitStatus& unit_status(Row row) { return row.object.status_as<UnitStatus>(); }

Json truth_of(Row row, std::string_view type) {
  const Condition* found = find_condition(unit_status(row).conditions, type);
  if (found == nullptr) return {};
  if (found->status == Truth::Unknown) return text("Unknown");
  return text(found->status == Truth::True ? "True" : "False");
}

Json admitted(Row row) { return truth_of(row, condition::admitted); }
Json finished(Row row) { return truth_of(row, condition::finished); }
Json phase(Row row) { return text(to_string(phase_of(row.object))); }
Json priority(Row row) { return Json::integer(spec<UnitSpec>(row).priority.value_or(0)); }
Json waited(Row row) { return text(format_age(time_waited(row.object, row.now))); }
Json requests(Row row) { return text(format_amounts(total_requests(spec<UnitSpec>(row)).charged)); }

Json reserved_in(Row row) {
  const Box<Admission>& admission = unit_status(row).admission;
  return admission ? text(admission->cluster_queue) : Json();
}

Json unit_owner(Row row) { return text(row.object.metadata().owner); }

Json granted_devices(Row row) {
  if (!unit_status(row).admission) return {};
  std::string names;
  for (const DeviceGrant& grant : unit_status(row).admission->devices) {
    for (const Text& each : grant.names) names += (names.empty() ? "" : ",") + each.str();
  }
  return text(names);
}

Json last_exit_code(Row row) {
  const std::optional<std::int32_t> code = progress_of(unit_status(row)).exit_code;
  return code ? Json::integer(*code) : Json();
}

Json claim_holder(Row row) {
  const Box<Claim>& claim = unit_status(row).claim;
  return claim ? text(claim->holder) : Json();
}

Json any_reason(Row row) {
  const Condition* why = explaining_condition(spec<UnitSpec>(row), unit_status(row));
  return why != nullptr ? text(why->reason) : Json();
}

template <Text Condition::*Part>
Json informative(Row row) {
  const Condition* why = informative_condition(row.object);
  return why != nullptr ? text(why->*Part) : Json();
}

constexpr Column of_unit[] = {
    name,
    {{"Queue"}, {"QUEUE"}, spec_text<UnitSpec, &UnitSpec::queue_name>},
    {{"Reserved in"}, hidden, reserved_in},
    {{"Admitted"}, hidden, admitted},
    {{"Finished"}, hidden, finished},
    age,
    {{"Phase"}, {"PHASE"}, phase},
    {{"Reason"}, hidden, any_reason},
    {hidden, {"REASON"}, informative<&Condition::reason>},
    {{"Priority"}, {"PRIORITY"}, priority, "integer"},
    {{"Waited"}, {"WAITED"}, waited},
    {hidden, {"REQUESTS"}, requests},
    {hidden, {"OWNER"}, unit_owner},
    {hidden, {"DEVICES", wide}, granted_devices},
    {hidden, {"EXIT", wide}, last_exit_code},
    {hidden, {"RESERVED-IN", wide}, reserved_in},
    {hidden, {"HOLDER", wide}, claim_holder},
    {hidden, {"MESSAGE", wide}, informative<&Condition::message>},
};

// ---- Queues and quota

template <std::int32_t QueueStatus::*Count>
Json count(Row row) {
  return Json::integer(row.object.status_as<QueueStatus>().*Count);
}

Json activity(Row row) {
  const Condition* active = find_condition(conditions_of(row.object), condition::active);
  if (active == nullptr) return {};
  return active->status == Truth::True ? text("active") : text(active->reason);
}

Json reserved_amounts(Row row) {
  Amounts totals;
  for (const FlavorUsage& flavor : row.object.status_as<QueueStatus>().flavors_reservation) {
    for (const ResourceUsage& usage : flavor.resources) add_to(totals, usage.name, usage.total);
  }
  return text(format_amounts(totals));
}

template <class T>
Json nominal_amounts(Row row) {
  Amounts totals;
  for (const ResourceGroup& group : spec<T>(row).resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        add_to(totals, quota.name, to_amount(quota.name, quota.nominal_quota.value()));
      }
    }
  }
  return text(format_amounts(totals));
}

Json strategy(Row row) {
  const bool strict = spec<ClusterQueueSpec>(row).queueing_strategy == QueueingStrategy::StrictFIFO;
  return text(strict ? "StrictFIFO" : "BestEffortFIFO");
}

Json node_labels(Row row) { return text(format_labels(spec<FlavorSpec>(row).node_labels)); }

constexpr Column state{hidden, {"STATE"}, activity};
constexpr Column pending{
    {"Pending Workloads"}, {"PENDING"}, count<&QueueStatus::pending_workloads>, "integer"};
constexpr Column reserving{hidden, {"RESERVING", wide}, count<&QueueStatus::reserving_workloads>};
constexpr Column reserved{hidden, {"RESERVED"}, reserved_amounts};

constexpr Column of_cluster_queue[] = {
    name,
    {{"Cohort"}, {"COHORT"}, spec_text<ClusterQueueSpec, &ClusterQueueSpec::cohort_name>},
    {{"Strategy", wide}, hidden, strategy},
    state,
    pending,
    reserving,
    {{"Admitted Workloads", wide},
     {"ADMITTED"},
     count<&QueueStatus::admitted_workloads>,
     "integer"},
    reserved,
    {hidden, {"QUOTA"}, nominal_amounts<ClusterQueueSpec>},
    {hidden, {"STRATEGY", wide}, strategy},
};

constexpr Column of_local_queue[] = {
    name,
    {{"ClusterQueue"},
     {"CLUSTER-QUEUE"},
     spec_text<LocalQueueSpec, &LocalQueueSpec::cluster_queue>},
    state,
    pending,
    reserving,
    {{"Admitted Workloads"}, {"ADMITTED"}, count<&QueueStatus::admitted_workloads>, "integer"},
    reserved,
};

constexpr Column of_cohort[] = {
    name,
    age,
    {hidden, {"PARENT"}, spec_text<CohortSpec, &CohortSpec::parent_name>},
    {hidden, {"QUOTA"}, nominal_amounts<CohortSpec>},
};

constexpr Column of_flavor[] = {name, age, {hidden, {"NODE-LABELS"}, node_labels}};

constexpr Column of_check[] = {
    name,
    age,
    {hidden, {"CONTROLLER"}, spec_text<CheckSpec, &CheckSpec::controller_name>},
    state,
};

// ---- Priority classes

Json class_value(Row row) { return Json::integer(spec<PriorityClassSpec>(row).value); }
Json global_default(Row row) { return Json::boolean(spec<PriorityClassSpec>(row).global_default); }

constexpr Column priority_value{{"Value"}, {"VALUE"}, class_value, "integer"};
constexpr Column description{
    hidden, {"DESCRIPTION"}, spec_text<PriorityClassSpec, &PriorityClassSpec::description>};

constexpr Column of_workload_priority_class[] = {name, priority_value, description};

constexpr Column of_priority_class[] = {
    name,
    priority_value,
    {{"Global-Default"}, hidden, global_default, "boolean"},
    age,
    {{"PreemptionPolicy"},
     hidden,
     spec_text<PriorityClassSpec, &PriorityClassSpec::preemption_policy>},
    description,
};

// ---- Settings, namespaces and leases

template <auto Feature>
Json on_or_off(Row row) {
  return text(boxed_spec<Settings>(row).*Feature ? "on" : "off");
}

Json keep_finished(Row row) {
  const std::optional<Duration>& time = boxed_spec<Settings>(row).keep_finished;
  return text(time ? format_duration(*time) : "forever");
}

constexpr Column of_settings[] = {
    {hidden, {"FAIR-SHARING"}, on_or_off<&Settings::fair_sharing>},
    {hidden, {"ADMISSION-FAIR-SHARING"}, on_or_off<&Settings::admission_fair_sharing>},
    {hidden, {"WAIT-FOR-PODS-READY"}, on_or_off<&Settings::wait_for_pods_ready>},
    {hidden, {"KEEP-FINISHED"}, keep_finished},
};

Json namespace_phase(Row row) {
  return text(row.object.metadata().deletion_time ? "Terminating" : "Active");
}

constexpr Column of_namespace[] = {
    name,
    {{"Status"}, hidden, namespace_phase},
    {hidden, {"STATE"}, [](Row row) { return text(lower_case(namespace_phase(row).text())); }},
    age,
};

Json lease_holder(Row row) { return text(boxed_spec<LeaseSpec>(row).holder_identity.value_or("")); }

constexpr Column of_lease[] = {name, {{"Holder"}, {"HOLDER"}, lease_holder}, age};

// ---- Events

const EventSpec& event(Row row) { return boxed_spec<EventSpec>(row); }

Timestamp first_seen(Row row) {
  return event(row).first_timestamp.value_or(
      event(row).event_time.value_or(row.object.metadata().creation_time));
}

Timestamp last_seen(Row row) {
  const Box<EventSeries>& series = event(row).series;
  return (series ? series->last_observed_time : event(row).last_timestamp)
      .value_or(first_seen(row));
}

Json involved_object(Row row) {
  const ObjectReference& about = event(row).involved_object;
  return text(lower_case(about.kind) + '/' + about.name.str());
}

Json source(Row row) {
  const Text& component = event(row).source.component;
  return text(component.empty() ? event(row).reporting_component : component);
}

Json occurrences(Row row) {
  const Box<EventSeries>& series = event(row).series;
  return Json::integer(std::max(1, series ? series->count : event(row).count));
}

constexpr Column of_event[] = {
    {{"Last Seen"}, hidden, [](Row row) { return age_of(row, last_seen(row)); }},
    {{"Type"}, {"TYPE"}, [](Row row) { return text(event(row).type); }},
    {{"Reason"}, {"REASON"}, [](Row row) { return text(event(row).reason); }},
    {{"Object"}, {"OBJECT"}, involved_object},
    {{"Subobject", wide},
     hidden,
     [](Row row) { return text(event(row).involved_object.field_path); }},
    {{"Source", wide}, hidden, source},
    {{"Message"}, {"MESSAGE"}, [](Row row) { return text(event(row).message); }},
    {{"First Seen", wide}, hidden, [](Row row) { return age_of(row, first_seen(row)); }},
    {{"Count", wide}, hidden, occurrences, "integer"},
    {{"Name", wide}, hidden, name.cell},
};

}  // namespace
}  // namespace columns

std::span<const Column> columns_of(Kind kind) {
  switch (kind) {
    case Kind::Settings:
      return columns::of_settings;
    case Kind::Namespace:
      return columns::of_namespace;
    case Kind::PriorityClass:
      return columns::of_priority_class;
    case Kind::WorkloadPriorityClass:
      return columns::of_workload_priority_class;
    case Kind::ResourceFlavor:
      return columns::of_flavor;
    case Kind::AdmissionCheck:
      return columns::of_check;
    case Kind::Cohort:
      return columns::of_cohort;
    case Kind::ClusterQueue:
      return columns::of_cluster_queue;
    case Kind::LocalQueue:
      return columns::of_local_queue;
    case Kind::Unit:
      return columns::of_unit;
    case Kind::Lease:
      return columns::of_lease;
    case Kind::Event:
      return columns::of_event;
  }
  return {};
}

const Condition* informative_condition(const Object& unit) {
  const Condition* why =
      explaining_condition(unit.spec_as<UnitSpec>(), unit.status_as<UnitStatus>());
  return why != nullptr && why->reason == condition::admitted ? nullptr : why;
}

}  // namespace sluice::codec
