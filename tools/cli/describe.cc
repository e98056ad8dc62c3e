#include <fmt/core.h>

#include <memory>

#include "engine/admission/device_variables.h"
#include "engine/books/unit_state.h"
#include "engine/model/syntax.h"
#include "engine/quota/requests.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/yaml.h"
#include "tools/cli/cluster/job_names.h"
#include "tools/cli/columns.h"
#include "tools/cli/commands.h"
#include "tools/cli/history/history.h"
#include "tools/cli/names.h"
#include "tools/cli/printer.h"
#include "tools/cli/requests.h"
#include "tools/cli/sections.h"

namespace sluice::cli {
namespace {

constexpr std::size_t history_rows_max = 20;

void add_metadata_facts(Facts& facts, const Object& object) {
  const Metadata& metadata = object.metadata();
  facts.add("Name", object.key().name);
  facts.add("Namespace", object.key().ns);
  facts.add("Kind", noun(object.kind()));
  facts.add("Uid", to_string(metadata.uid));
  facts.add("Owner", metadata.owner);
  facts.add("Revision", std::to_string(number(object.revision)));
  facts.add_time("Created", metadata.creation_time);
  if (metadata.deletion_time) facts.add_time("Deletion asked", *metadata.deletion_time);
  facts.add("Labels", format_labels(metadata.labels));
  Labels annotations = metadata.annotations;
  annotations.erase_if([](const Label& one) {
    return one.name == "kubectl.kubernetes.io/last-applied-configuration";
  });
  facts.add("Annotations", format_labels(annotations));
  for (const Text& finalizer : metadata.finalizers) facts.add("Finalizer", finalizer);
  for (const OwnerReference& owner : metadata.owner_references) {
    facts.add("Belongs to", fmt::format("{} {}", owner.kind.view(), owner.name.view()));
  }
}

std::string dependency_summary(const Object& unit) {
  constexpr std::size_t names_max = 10;
  const List<Text>& after = unit.spec_as<UnitSpec>().start->after;
  std::vector<std::string> names;
  for (const Text& name : std::span(after).first(std::min(after.size(), names_max))) {
    names.push_back(name.str());
  }
  if (after.size() > names_max) names.emplace_back("...");
  const std::size_t awaited = awaited_places(progress_of(status_of(unit)).awaited).size();
  return fmt::format("{} ({} of {} succeeded)", join(names, ", "), after.size() - awaited,
                     after.size());
}

void add_unit_facts(Facts& facts, const Object& unit) {
  const auto& spec = unit.spec_as<UnitSpec>();
  const auto& status = unit.status_as<UnitStatus>();
  const RequestTotals totals = total_requests(spec);
  facts.add("Queue", spec.queue_name);
  facts.add("Priority", std::to_string(spec.priority.value_or(0)));
  if (spec.priority_class_ref) facts.add("Priority class", spec.priority_class_ref->name);
  facts.add("Requests", format_amounts(totals.charged));
  facts.add("Spot requests", format_amounts(totals.spot));
  if (spec.maximum_execution_time_seconds) {
    facts.add("Time limit",
              format_duration(std::chrono::seconds(*spec.maximum_execution_time_seconds)));
  }
  if (!spec.payload.empty())
    facts.add("Payload", fmt::format("{} ({} bytes)", quote(spec.payload), spec.payload.size()));
  if (const Text& result = progress_of(status).result; !result.empty())
    facts.add("Result", fmt::format("{} ({} bytes)", quote(result), result.size()));
  if (spec.start && (spec.start->delay || spec.start->not_before))
    facts.add("Not before", format_timestamp(earliest_start(unit)));
  if (spec.start && !spec.start->after.empty()) facts.add("After", dependency_summary(unit));
  facts.add("Phase", to_string(phase_of(unit)));
  facts.add("Reason", explanation(unit));
  facts.add("Waited", format_age(time_waited(unit, wall_time())));
  if (status.admission) facts.add("Reserved in", status.admission->cluster_queue);
  for (const DeviceGrant& grant :
       status.admission ? status.admission->devices : List<DeviceGrant>()) {
    if (!grant.names.empty()) facts.add("Devices", format_devices(grant.resource, grant.names));
  }
  if (const auto code = progress_of(status).exit_code)
    facts.add("Exit code", std::to_string(*code));
  if (status.hold) facts.add("Quota held in", status.hold->admission.cluster_queue);
  if (status.epoch != Revision{}) facts.add("Epoch", std::to_string(number(status.epoch)));
  if (status.claim) {
    facts.add("Claimed by", fmt::format("{}, with a lease of {}", status.claim->holder.view(),
                                        format_duration(status.claim->lease)));
  } else if (spec.claim_policy) {
    facts.add("Claimed by", "nobody");
  }
  if (status.requeue_state) facts.add_time("Requeued at", status.requeue_state->requeue_at);
  facts.add_time("Undeleted", progress_of(status).undeleted_at);
}

Row pod_set_row(const PodSet& pods, const UnitStatus& status) {
  const PodSetAssignment* assigned =
      status.admission ? find_named(status.admission->pod_set_assignments, pods.name) : nullptr;
  const ReclaimablePods* done = find_named(status.reclaimable_pods, pods.name);
  return {
      pods.name.str() + (pods.spot ? " (spot)" : ""),
      (pods.min_count ? fmt::format("{} to ", *pods.min_count) : "") + std::to_string(pods.count),
      format_amounts(per_pod_amounts(pods.pod.requests, {})),
      assigned == nullptr ? "" : std::to_string(assigned->count.value_or(pods.count)),
      done == nullptr ? "" : std::to_string(done->count),
      assigned == nullptr ? "" : format_labels(assigned->flavors)};
}

void print_unit_sections(const Object& unit) {
  const auto& status = unit.status_as<UnitStatus>();
  std::vector<Row> pod_sets;
  for (const PodSet& pods : unit.spec_as<UnitSpec>().pod_sets)
    pod_sets.push_back(pod_set_row(pods, status));
  print_section("Pod sets", {"NAME", "PODS", "EACH", "RESERVED", "RECLAIMED", "FLAVORS"}, pod_sets);
  std::vector<Row> checks;
  for (const CheckState& check : status.admission_checks) {
    checks.push_back({check.name.str(),
                      std::string(verdict_words().at(static_cast<std::size_t>(check.state))),
                      format_timestamp(check.last_transition_time), check.message.str()});
  }
  print_section("Admission checks", {"NAME", "STATE", "SINCE", "MESSAGE"}, checks);

  std::vector<Row> errors;
  for (const FailedAttempt& error : progress_of(status).errors) {
    errors.push_back({format_timestamp(error.time), error.holder.str(), error.message.str()});
  }
  print_section("Failed attempts", {"TIME", "HOLDER", "ERROR"}, errors);
}

void print_quota(const Object& queue) {
  const auto limit = [](const std::optional<Quantity>& value) {
    return value ? value->text.str() : "";
  };
  std::vector<Row> rows;
  for (const ResourceGroup& group : queue.spec_as<ClusterQueueSpec>().resource_groups) {
    for (const FlavorQuotas& flavor : group.flavors) {
      for (const ResourceQuota& quota : flavor.resources) {
        const ResourceUsage used =
            usage_of(queue.status_as<QueueStatus>().flavors_reservation, flavor.name, quota.name);
        rows.push_back({flavor.name.str(), quota.name.str(), quota.nominal_quota.text.str(),
                        format_amount(quota.name, used.total),
                        format_amount(quota.name, used.borrowed.value_or(0)),
                        limit(quota.borrowing_limit), limit(quota.lending_limit)});
      }
    }
  }
  print_section(
      "Quota",
      {"FLAVOR", "RESOURCE", "NOMINAL", "RESERVED", "BORROWED", "BORROWING-LIMIT", "LENDING-LIMIT"},
      rows);
}

// "CLUSTER-QUEUE" becomes "Cluster queue".
std::string fact_name(std::string_view heading) {
  std::string name = heading.front() + lower_case(heading.substr(1));
  std::ranges::replace(name, '-', ' ');
  return name;
}

void print_spec(const Object& object) {
  codec::Json spec = codec::to_json(object)["spec"];
  if (object.kind() == Kind::ClusterQueue) spec.take("resourceGroups");
  if (spec.members().empty()) return;
  print("\nSpec:\n");
  const std::string yaml = codec::to_yaml(spec);
  for (std::string_view rest = yaml; !rest.empty();) {
    print_line(std::string(section_indent, ' ').append(take_until(rest, '\n')));
  }
}

void print_conditions(const Object& object) {
  std::vector<Row> rows;
  for (const Condition& condition : conditions_of(object)) {
    rows.push_back({condition.type.str(),
                    std::string(truth_words().at(static_cast<std::size_t>(condition.status))),
                    condition.reason.str(), format_timestamp(condition.last_transition_time),
                    condition.message.str()});
  }
  print_section("Conditions", {"TYPE", "STATUS", "REASON", "SINCE", "MESSAGE"}, rows);
}

Result<> print_unit_history(Source& source, const Object& unit) {
  Result<api::HistoryPage> history =
      newest_history(history_reader(source), unit.key(), history_rows_max);
  SLUICE_TRY(history);
  const std::size_t of_others =
      std::erase_if(history->entries, [&](const api::HistoryEntry& entry) {
        return entry.change.object->metadata().uid != unit.metadata().uid;
      });
  if (history->entries.empty()) return {};
  print(history->more && of_others == 0 ? "\nHistory (the newest; `sluice history` has more):\n"
                                        : "\nHistory:\n");
  ChangePrinter printer({.with_object = false, .indent = section_indent});
  for (const api::HistoryEntry& entry : history->entries)
    printer.add(entry.change, entry.time, entry.principal);
  printer.flush();
  return {};
}

Result<> describe_object(Source& source, const Object& object) {
  Facts facts;
  add_metadata_facts(facts, object);
  if (object.kind() == Kind::Unit) {
    add_unit_facts(facts, object);
    facts.print_all();
    print_unit_sections(object);
    print_conditions(object);
    return print_unit_history(source, object);
  }
  for (const Cell& cell : cells_of(object, wall_time()))
    facts.add(fact_name(cell.heading), cell.text);
  facts.print_all();
  if (object.kind() == Kind::ClusterQueue) print_quota(object);
  print_spec(object);
  print_conditions(object);
  return {};
}

Result<> describe_targets(const Targets& targets, const Invocation& invocation) {
  const Result<Targets> named = with_units_of_jobs(targets, invocation);
  SLUICE_TRY(named);
  const Result<std::vector<Key>> keys = named->keys();
  SLUICE_TRY(keys);
  Result<Source> source = Source::open(invocation);
  SLUICE_TRY(source);
  for (const Key& key : *keys) {
    const Result<ObjectPtr> object = source->call(api::Get{key});
    SLUICE_TRY(object);
    if (&key != keys->data()) print("\n\n");
    SLUICE_TRY(describe_object(*source, **object));
  }
  return {};
}

}  // namespace

Command describe_command() {
  auto targets = std::make_shared<Targets>();
  return {
      .name = "describe",
      .summary = "Show all about an object, for people",
      .details = "For programs there is `sluice get -o json`.",
      .example = "sluice describe train\nsluice describe clusterqueue gpus",
      .options = {targets_option(targets->words), namespace_option(targets->ns)},
      .uses_server = true,
      .run = [targets](Invocation& invocation) { return describe_targets(*targets, invocation); }};
}

}  // namespace sluice::cli
