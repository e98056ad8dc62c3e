#include "net/kube/table.h"

#include <span>

#include "engine/model/syntax.h"
#include "net/http/syntax.h"
#include "storage/codec/json/value.h"

namespace sluice::kube {
namespace {

using codec::Json;

struct Row {
  const Object& object;
  Timestamp now;

  const UnitSpec& unit() const { return object.spec_as<UnitSpec>(); }
  const UnitStatus& unit_status() const { return object.status_as<UnitStatus>(); }
  const ClusterQueueSpec& cluster_queue() const { return object.spec_as<ClusterQueueSpec>(); }
  const QueueStatus& queue_status() const { return object.status_as<QueueStatus>(); }
  const PriorityClassSpec& priority() const { return object.spec_as<PriorityClassSpec>(); }
  const EventSpec& event() const { return *object.spec_as<Box<EventSpec>>(); }
  Json age_of(Timestamp time) const { return Json::string(format_age(now - time)); }
};

struct Column {
  std::string_view name;
  Json (*cell)(const Row& row);
  std::string_view type = "string";
  bool wide = false;
};

Json text_cell(const Text& text) { return text.empty() ? Json() : Json::string(text); }

Json condition_cell(const Row& row, std::string_view type) {
  const Condition* found = find_condition(row.unit_status().conditions, type);
  if (found == nullptr) return {};
  if (found->status == Truth::Unknown) return Json::string("Unknown");
  return Json::string(found->status == Truth::True ? "True" : "False");
}

Timestamp first_seen(const Row& row) {
  const EventSpec& event = row.event();
  return event.first_timestamp.value_or(
      event.event_time.value_or(row.object.metadata().creation_time));
}

Timestamp last_seen(const Row& row) {
  const EventSpec& event = row.event();
  return (event.series ? event.series->last_observed_time : event.last_timestamp)
      .value_or(first_seen(row));
}

Json name_cell(const Row& row) { return Json::string(row.object.key().name); }
Json age_cell(const Row& row) { return row.age_of(row.object.metadata().creation_time); }
Json value_cell(const Row& row) { return Json::integer(row.priority().value); }
Json pending_cell(const Row& row) { return Json::integer(row.queue_status().pending_workloads); }
Json admitted_cell(const Row& row) { return Json::integer(row.queue_status().admitted_workloads); }

constexpr Column plain_columns[] = {{"Name", name_cell}, {"Age", age_cell}};

constexpr Column unit_columns[] = {
    {"Name", name_cell},
    {"Queue", [](const Row& row) { return text_cell(row.unit().queue_name); }},
    {"Reserved in",
     [](const Row& row) {
       const Box<Admission>& admission = row.unit_status().admission;
       return admission ? Json::string(admission->cluster_queue) : Json();
     }},
    {"Admitted", [](const Row& row) { return condition_cell(row, condition::admitted); }},
    {"Finished", [](const Row& row) { return condition_cell(row, condition::finished); }},
    {"Age", age_cell},
    {"Phase", [](const Row& row) { return Json::string(to_string(phase_of(row.object))); }},
    {"Reason",
     [](const Row& row) {
       const Condition* why = explaining_condition(row.unit(), row.unit_status());
       return why != nullptr ? Json::string(why->reason) : Json();
     }},
    {"Priority", [](const Row& row) { return Json::integer(row.unit().priority.value_or(0)); },
     "integer"},
    {"Waited",
     [](const Row& row) { return Json::string(format_age(time_waited(row.object, row.now))); }},
};

constexpr Column cluster_queue_columns[] = {
    {"Name", name_cell},
    {"Cohort", [](const Row& row) { return text_cell(row.cluster_queue().cohort_name); }},
    {"Strategy",
     [](const Row& row) {
       const bool strict = row.cluster_queue().queueing_strategy == QueueingStrategy::StrictFIFO;
       return Json::string(strict ? "StrictFIFO" : "BestEffortFIFO");
     },
     "string", true},
    {"Pending Workloads", pending_cell, "integer"},
    {"Admitted Workloads", admitted_cell, "integer", true},
};

constexpr Column local_queue_columns[] = {
    {"Name", name_cell},
    {"ClusterQueue",
     [](const Row& row) { return text_cell(row.object.spec_as<LocalQueueSpec>().cluster_queue); }},
    {"Pending Workloads", pending_cell, "integer"},
    {"Admitted Workloads", admitted_cell, "integer"},
};

constexpr Column workload_priority_columns[] = {{"Name", name_cell},
                                                {"Value", value_cell, "integer"}};

constexpr Column priority_columns[] = {
    {"Name", name_cell},
    {"Value", value_cell, "integer"},
    {"Global-Default", [](const Row& row) { return Json::boolean(row.priority().global_default); },
     "boolean"},
    {"Age", age_cell},
    {"PreemptionPolicy",
     [](const Row& row) { return text_cell(row.priority().preemption_policy); }},
};

constexpr Column namespace_columns[] = {
    {"Name", name_cell},
    {"Status",
     [](const Row& row) {
       return Json::string(row.object.metadata().deletion_time ? "Terminating" : "Active");
     }},
    {"Age", age_cell},
};

constexpr Column lease_columns[] = {
    {"Name", name_cell},
    {"Holder",
     [](const Row& row) {
       return text_cell(row.object.spec_as<Box<LeaseSpec>>()->holder_identity.value_or(""));
     }},
    {"Age", age_cell},
};

constexpr Column event_columns[] = {
    {"Last Seen", [](const Row& row) { return row.age_of(last_seen(row)); }},
    {"Type", [](const Row& row) { return text_cell(row.event().type); }},
    {"Reason", [](const Row& row) { return text_cell(row.event().reason); }},
    {"Object",
     [](const Row& row) {
       const ObjectReference& about = row.event().involved_object;
       return Json::string(http::lower_case(about.kind) + '/' + about.name.str());
     }},
    {"Subobject", [](const Row& row) { return text_cell(row.event().involved_object.field_path); },
     "string", true},
    {"Source",
     [](const Row& row) {
       const Text& component = row.event().source.component;
       return text_cell(component.empty() ? row.event().reporting_component : component);
     },
     "string", true},
    {"Message", [](const Row& row) { return text_cell(row.event().message); }},
    {"First Seen", [](const Row& row) { return row.age_of(first_seen(row)); }, "string", true},
    {"Count",
     [](const Row& row) {
       const EventSpec& event = row.event();
       return Json::integer(std::max(1, event.series ? event.series->count : event.count));
     },
     "integer", true},
    {"Name", name_cell, "string", true},
};

std::span<const Column> columns_of(Kind kind) {
  switch (kind) {
    case Kind::Unit:
      return unit_columns;
    case Kind::ClusterQueue:
      return cluster_queue_columns;
    case Kind::LocalQueue:
      return local_queue_columns;
    case Kind::WorkloadPriorityClass:
      return workload_priority_columns;
    case Kind::PriorityClass:
      return priority_columns;
    case Kind::Namespace:
      return namespace_columns;
    case Kind::Lease:
      return lease_columns;
    case Kind::Event:
      return event_columns;
    default:
      return plain_columns;
  }
}

}  // namespace

void write_column_definitions(std::string& out, Kind kind) {
  List<Json> definitions;
  for (const Column& column : columns_of(kind)) {
    definitions.push_back(
        Json::object({{"name", Json::string(column.name)},
                      {"type", Json::string(column.type)},
                      {"format", Json::string(column.cell == name_cell ? "name" : "")},
                      {"description", Json::string("")},
                      {"priority", Json::integer(column.wide ? 1 : 0)}}));
  }
  write_json(out, Json::array(definitions));
}

void write_cells(std::string& out, const Object& object, Timestamp now) {
  char separator = '[';
  for (const Column& column : columns_of(object.kind())) {
    out += std::exchange(separator, ',');
    // Older kubectls hand a cell to the terminal as it comes.
    const Json cell = column.cell({object, now});
    write_json(out, cell.is_string() ? Json::string(printable(cell.text())) : cell);
  }
  out += ']';
}

}  // namespace sluice::kube
