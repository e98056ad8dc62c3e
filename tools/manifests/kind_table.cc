// The built-in rows, and the reader of a user's.

#include "tools/manifests/kind_table.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"
#include "tools/manifests/source.h"

namespace sluice::manifests {
namespace {

using codec::Json;
using Form = PodSetRule::Form;
using Special = KindRow::Special;

KindRow named_row(const char* group, const char* version, const char* kind) {
  return {.group = group, .version = version, .kind = kind, .resource = lower_case(kind) + 's'};
}

KindRow batch_row() {
  KindRow row = named_row("batch", "v1", "Job");
  row.suspend = "spec.suspend";
  row.pod_sets = {{.name = "main", .pod_template = "spec.template", .job_spec = "spec"}};
  row.stopped.conditions = {"Suspended"};
  row.succeeded.conditions = {"Complete"};
  row.failed.conditions = {"Failed"};
  row.special = Special::BatchJob;
  return row;
}

KindRow pod_row() {
  KindRow row = named_row("", "v1", "Pod");
  row.pod_sets = {{.name = "main"}};
  row.ready.conditions = {"Ready"};
  row.succeeded = {.path = "status.phase", .values = {"Succeeded"}};
  row.failed = {.path = "status.phase", .values = {"Failed"}};
  row.special = Special::Pod;
  return row;
}

KindRow job_set_row() {
  KindRow row = named_row("jobset.x-k8s.io", "v1alpha2", "JobSet");
  row.suspend = "spec.suspend";
  row.pod_sets = {{.form = Form::List,
                   .path = "spec.replicatedJobs",
                   .name = "name",
                   .pod_template = "template.spec.template",
                   .count = {"replicas"},
                   .job_spec = "template.spec"}};
  row.active = "status.replicatedJobsStatus";
  row.succeeded.conditions = {"Completed"};
  row.failed.conditions = {"Failed"};
  row.special = Special::JobSet;
  return row;
}

KindRow training_row(KindRow row, const std::string& prefix) {
  row.pod_sets = {replica_types_at("spec." + prefix + "ReplicaSpecs")};
  row.ready.conditions = {"Running"};
  row.succeeded.conditions = {"Succeeded"};
  row.failed.conditions = {"Failed"};
  return row;
}

KindRow kubeflow_row(const char* kind, const char* prefix, const char* version = "v1") {
  KindRow row = training_row(named_row("kubeflow.org", version, kind), prefix);
  row.suspend = "spec.runPolicy.suspend";
  row.priority_class = {"spec.runPolicy.schedulingPolicy.priorityClass"};
  row.active = "status.replicaStatuses";
  if (row.kind == "MPIJob") row.pod_sets.front().empty_if_absent = "Worker";
  return row;
}

KindRow kubedl_row(const char* kind, const char* prefix) {
  KindRow row = training_row(named_row("training.kubedl.io", "v1alpha1", kind), prefix);
  row.priority_class = {"spec.schedulingPolicy.priorityClassName"};
  return row;
}

KindRow ray_row(const char* kind, const std::string& cluster) {
  KindRow row = named_row("ray.io", "v1", kind);
  row.suspend = "spec.suspend";
  row.pod_sets = {{.path = cluster + ".headGroupSpec", .name = "head", .pod_template = "template"},
                  {.form = Form::List,
                   .path = cluster + ".workerGroupSpecs",
                   .name = "groupName",
                   .pod_template = "template",
                   .count = {"replicas", "numOfHosts"}}};
  return row;
}

KindRow ray_job_row() {
  KindRow row = ray_row("RayJob", "spec.rayClusterSpec");
  const Text deployment = "status.jobDeploymentStatus";
  row.stopped = {.path = deployment, .values = {"Suspended", ""}};
  row.ready = {.path = "status.rayClusterStatus.state", .values = {"ready"}};
  row.succeeded = {.path = deployment, .values = {"Complete"}};
  row.failed = {.path = deployment, .values = {"Failed", "ValidationFailed"}};
  row.special = Special::RayJob;
  return row;
}

KindRow ray_cluster_row() {
  KindRow row = ray_row("RayCluster", "spec");
  row.stopped = {.path = "status.state", .values = {"suspended", ""}};
  row.ready = {.path = "status.state", .values = {"ready"}};
  row.special = Special::RayCluster;
  return row;
}

KindRow volcano_row() {
  KindRow row = named_row("batch.volcano.sh", "v1alpha1", "Job");
  const Text phase = "status.state.phase";
  row.pod_sets = {{.form = Form::List,
                   .path = "spec.tasks",
                   .name = "name",
                   .pod_template = "template",
                   .count = {"replicas"},
                   .absent_count = 0}};
  row.priority_class = {"spec.priorityClassName"};
  row.ready = {.path = phase, .values = {"Running"}};
  row.succeeded = {.path = phase, .values = {"Completed"}};
  row.failed = {.path = phase, .values = {"Failed", "Terminated"}};
  return row;
}

Text required_text(const Cursor& place) {
  if (place.text().empty()) place.refuse("is required");
  return place.text();
}

Text read_path(const Cursor& place) {
  Text path = place.text();
  const std::string dotted = '.' + path.str() + '.';
  if (!path.empty() && (dotted.find("..") != std::string::npos ||
                        dotted.find_first_of("[]*/ ") != std::string::npos)) {
    place.refuse("must be names joined by dots, as in spec.template");
  }
  return path;
}

std::vector<Text> read_each(const Cursor& list, Text (*read)(const Cursor&)) {
  std::vector<Text> all;
  for (const Cursor& item : list.items()) all.push_back(read(item));
  return all;
}

StatusTest read_status_test(const Cursor& at) {
  allow_only(at, "conditions path values");
  StatusTest test{read_each(at["conditions"], required_text), read_path(at["path"]),
                  read_each(at["values"], [](const Cursor& value) { return value.text(); })};
  if (test.path.empty() != test.values.empty())
    at.refuse("must have both path and values, or none");
  return test;
}

PodSetRule read_rule(const Cursor& at) {
  allow_only(at, "object list map name template count");
  if (int{bool(at["object"])} + int{bool(at["list"])} + int{bool(at["map"])} != 1) {
    at.refuse("must have one of object, list and map");
  }
  PodSetRule rule{.pod_template = at["template"] ? read_path(at["template"]) : "template",
                  .count = read_each(at["count"], read_path)};
  if (rule.pod_template.empty()) at["template"].refuse("must not be empty");
  if (at["list"]) {
    rule.form = Form::List;
    rule.path = read_path(at["list"]);
    rule.name = at["name"] ? read_path(at["name"]) : "name";
  } else if (at["map"]) {
    rule.form = Form::Map;
    rule.path = read_path(at["map"]);
  } else {
    rule.path = read_path(at["object"]);
    rule.name = at["name"] ? required_text(at["name"]) : "main";
  }
  return rule;
}

Text dns_name(const Cursor& place) {
  if (!syntax::subdomain.allows(required_text(place))) {
    place.refuse(fmt::format("must be {}", syntax::subdomain.rule));
  }
  return place.text();
}

KindRow read_row(const Cursor& at) {
  allow_only(at,
             "group version kind resource suspend podSets priorityClass stopped active ready "
             "succeeded failed");
  KindRow row{.group = dns_name(at["group"]),
              .version = dns_name(at["version"]),
              .kind = required_text(at["kind"]),
              .resource = dns_name(at["resource"]),
              .suspend = read_path(at["suspend"]),
              .priority_class = read_each(at["priorityClass"], read_path),
              .stopped = read_status_test(at["stopped"]),
              .active = read_path(at["active"]),
              .ready = read_status_test(at["ready"]),
              .succeeded = read_status_test(at["succeeded"]),
              .failed = read_status_test(at["failed"])};
  for (const Cursor& rule : at["podSets"].items()) row.pod_sets.push_back(read_rule(rule));
  if (row.pod_sets.empty()) at["podSets"].refuse("must have an item");
  if (row.group == "batch" && row.kind == "Job")
    at["kind"].refuse("batch's Job cannot be replaced");
  return row;
}

}  // namespace

PodSetRule replica_types_at(Text path) {
  return {.form = Form::Map,
          .path = std::move(path),
          .pod_template = "template",
          .count = {"replicas"}};
}

bool StatusTest::holds(const Json& job) const {
  const auto is_true = [&](const Text& type) {
    return !true_condition_among(job["status"], type).empty();
  };
  return std::ranges::any_of(conditions, is_true) ||
         (!path.empty() && std::ranges::find(values, value_at(job, path).text()) != values.end());
}

std::string KindRow::api_version() const {
  return group.empty() ? version.str() : group.str() + '/' + version.str();
}

KindTable::KindTable()
    : rows_{batch_row(),
            pod_row(),
            job_set_row(),
            kubeflow_row("TFJob", "tf"),
            kubeflow_row("PyTorchJob", "pytorch"),
            kubeflow_row("XGBoostJob", "xgb"),
            kubeflow_row("PaddleJob", "paddle"),
            kubeflow_row("JAXJob", "jax"),
            kubeflow_row("MPIJob", "mpi", "v2beta1"),
            ray_job_row(),
            ray_cluster_row(),
            kubedl_row("TFJob", "tf"),
            kubedl_row("PyTorchJob", "pytorch"),
            kubedl_row("XGBoostJob", "xgb"),
            kubedl_row("MPIJob", "mpi"),
            kubedl_row("MarsJob", "mars"),
            kubedl_row("XDLJob", "xdl"),
            kubedl_row("ElasticDLJob", "elasticdl"),
            volcano_row()} {}

const KindTable& KindTable::built_in() {
  static const KindTable table;
  return table;
}

Result<> KindTable::add(const Json& rows) {
  Source source{.document = Json::object({{"kinds", rows}})};
  std::vector<KindRow> added;
  for (const Cursor& row : Cursor(source)["kinds"].items()) added.push_back(read_row(row));
  if (source.fault) return tl::unexpected(*source.fault);
  for (KindRow& row : added) {
    std::erase_if(
        rows_, [&](const KindRow& old) { return old.group == row.group && old.kind == row.kind; });
    rows_.push_back(std::move(row));
  }
  return {};
}

const KindRow* KindTable::find(std::string_view group, std::string_view kind) const {
  const auto found = std::ranges::find_if(
      rows_, [&](const KindRow& row) { return row.group == group && row.kind == kind; });
  return found == rows_.end() ? nullptr : &*found;
}

const KindRow* KindTable::find(const Json& typed) const {
  if (typed["apiVersion"].text().empty()) return nullptr;
  return find(api_group_of(typed), typed["kind"].text());
}

}  // namespace sluice::manifests
