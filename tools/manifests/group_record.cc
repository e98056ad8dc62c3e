#include "tools/manifests/group_record.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/manifests/normalize.h"

namespace sluice::manifests {
namespace {

using codec::Json;

// The label and the gate have the annotation's name.
constexpr std::string_view group_label = annotation::pod_group;
constexpr std::string_view group_gate = annotation::pod_group;

Text label_value_for(const Text& group_name) {
  if (syntax::label_value.allows(group_name)) return group_name;
  return fmt::format("{:x}", codec::hash_of(Json::string(group_name)));
}

std::string_view annotation_of(const Object& unit, std::string_view name) {
  const Text* value = find_label(unit.metadata().annotations, name);
  return value != nullptr ? value->view() : std::string_view();
}

// Without what a server adds, so that the same job always leaves the same record.
Json document_to_keep(const Job& job, const Text& queue) {
  Json document = job.source->document;
  document.take("status");
  remove_server_metadata(document);
  Json& metadata = document.edit("metadata");
  metadata.take("managedFields");
  metadata.take("namespace");
  if (!queue.empty()) metadata.edit("labels").set(queue_label, Json::string(queue));
  return document;
}

}  // namespace

bool GroupRecord::is_finished() const { return phase_of(*unit) == Phase::Finished; }

bool GroupRecord::is_open() const {
  return !is_finished() && (jobs.empty() || waits_for_group(*unit));
}

bool GroupRecord::has_group_as(const Job& other) const {
  return group && group->source->document["spec"] == other.source->document["spec"];
}

Result<> StoredGroups::load(std::span<const Job> jobs) {
  if (options_.store == nullptr || jobs.empty()) return {};
  std::set<Key> keys;
  std::map<Text, std::set<Text>> labels;  // By namespace.
  for (const Job& job : jobs) {
    for (const Text& name : {job.name, job.group, job.owner}) {
      if (syntax::subdomain.allows(name)) keys.insert({Kind::Unit, job.ns, name});
    }
    const Text& group = job.is_pod_group ? job.name : job.group;
    if (!group.empty()) labels[job.ns].insert(label_value_for(group));
  }
  const auto add = [&](const std::vector<ObjectPtr>& found) {
    for (const ObjectPtr& unit : found) units_[unit->key()] = unit;
  };
  SLUICE_TRY(options_.store->find(std::vector(keys.begin(), keys.end())).map(add));
  for (const auto& [ns, values] : labels) {
    Requirement in_groups{group_label, Operator::In};
    for (const Text& value : values) in_groups.values.push_back(value);
    const Filter filter{.kind = Kind::Unit, .ns = ns, .labels = {.match_expressions = {in_groups}}};
    SLUICE_TRY(options_.store->list(filter).map(add));
  }
  for (const auto& [key, unit] : units_) {
    if (!unit->metadata().deletion_time) read_record(unit);
  }
  std::ranges::sort(records_, {},
                    [](const GroupRecord& record) { return record.unit->metadata().created_at; });
  return {};
}

// Anybody who may edit the unit can write the annotation, so one that makes no sense is no record.
void StoredGroups::read_record(const ObjectPtr& unit) {
  const Result<Json> kept = codec::parse_json(annotation_of(*unit, annotation::pod_group));
  if (!kept) return;
  const Options reading{.ns = unit->key().ns, .unknown_fields = codec::UnknownFields::Ignore};
  GroupRecord record{unit, (*kept)["name"].text()};
  for (const Json& document : (*kept)["documents"].items()) {
    Source& source = sources_.emplace_back(Source{&old_warnings_, document});
    std::optional<Job> job = read_job(source, reading);
    if (!job || source.fault || job->ns != reading.ns) return;
    if (job->is_pod_group) {
      record.group = std::move(job);
    } else {
      record.jobs.push_back(std::move(*job));
    }
  }
  // Its name may have been generated.
  if (record.jobs.size() == 1) record.jobs.front().name = unit->key().name;
  if (record.group || !record.jobs.empty()) records_.push_back(std::move(record));
}

ObjectPtr StoredGroups::unit(const Text& ns, const Text& name) const {
  const auto found = units_.find({Kind::Unit, ns, name});
  return found == units_.end() ? nullptr : found->second;
}

void record_group(Json& metadata, const Text& group_name, const Job* group,
                  std::span<const Job* const> jobs, const Text& queue) {
  List<Json> documents;
  if (group != nullptr) documents.push_back(document_to_keep(*group, queue));
  for (const Job* job : jobs) documents.push_back(document_to_keep(*job, queue));
  const Json record = Json::object(
      {{"name", Json::string(group_name)}, {"documents", Json::array(std::move(documents))}});
  metadata.edit("annotations").set(annotation::pod_group, Json::string(to_string(record)));
  metadata.edit("labels").set(group_label, Json::string(label_value_for(group_name)));
}

void set_group_gate(Json& metadata, const Object* stored, bool is_gated) {
  if (!is_gated && (stored == nullptr || !waits_for_group(*stored))) return;
  Json& value = metadata.edit("annotations").edit(annotation::gated_by);
  std::string gates(is_gated ? group_gate : "");
  std::string_view others =
      stored != nullptr ? annotation_of(*stored, annotation::gated_by) : value.text().view();
  while (!others.empty()) {
    const std::string_view gate = trim(take_until(others, ','));
    if (gate != group_gate) gates += fmt::format("{}{}", gates.empty() ? "" : ",", gate);
  }
  value = Json::string(gates);
}

bool waits_for_group(const Object& unit) {
  for (std::string_view gates = annotation_of(unit, annotation::gated_by); !gates.empty();) {
    if (trim(take_until(gates, ',')) == group_gate) return true;
  }
  return false;
}

bool is_of_group_alone(const Object& unit) {
  return annotation_of(unit, annotation::job_kind) == "PodGroup" &&
         phase_of(unit) != Phase::Finished && !unit.metadata().deletion_time;
}

bool is_of_job(const Object& unit) {
  const std::string_view kind = annotation_of(unit, annotation::job_kind);
  return !kind.empty() && kind != "PodGroup";
}

}  // namespace sluice::manifests
