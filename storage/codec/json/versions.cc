#include "storage/codec/json/versions.h"

#include <utility>

#include "storage/codec/json/objects.h"

namespace sluice::codec {
namespace {

struct Renaming {
  Kind kind;
  std::string_view part;
  std::string_view older;
  std::string_view newer;
};

constexpr Renaming renamings[] = {
    {Kind::ClusterQueue, "spec", "cohort", "cohortName"},
    {Kind::LocalQueue, "status", "flavorUsage", "flavorsUsage"},
    {Kind::Unit, "status", "accumulatedPastExexcutionTimeSeconds",
     "accumulatedPastExecutionTimeSeconds"},
};

// The fields of flavorFungibility, and the older name of "MayStopSearch" in each.
constexpr std::pair<std::string_view, std::string_view> stops_of_search[] = {
    {"whenCanBorrow", "Borrow"}, {"whenCanPreempt", "Preempt"}};

constexpr std::string_view workload_class_source = "kueue.x-k8s.io/workloadpriorityclass";
constexpr std::string_view pod_class_source = "scheduling.k8s.io/priorityclass";

bool is_of_kind(const Json& document, Kind kind) {
  return document["kind"].text() == info(kind).name;
}

// With both names there the first one stays, and the reader refuses it.
void rename_member(Json& object, std::string_view from, std::string_view to) {
  if (object.find(from) != nullptr && object[to].is_null()) object.set(to, object.take(from));
}

void upgrade_cluster_queue(Json& spec) {
  if (spec["admissionChecks"].is_array() &&
      (spec["admissionChecksStrategy"].is_null() || spec["admissionChecks"].items().empty())) {
    const Json names = spec.take("admissionChecks");
    for (const Json& name : names.items()) {
      Json& rules = spec.edit("admissionChecksStrategy").edit("admissionChecks");
      rules.edit_items().push_back(Json::object({{"name", name}}));
    }
  }
  for (const auto& [field, older] : stops_of_search) {
    if (spec["flavorFungibility"][field].text() == older) {
      spec.edit("flavorFungibility").set(field, Json::string("MayStopSearch"));
    }
  }
}

void upgrade_workload(Json& spec) {
  const Json name = spec.take("priorityClassName");
  const bool is_kueues = spec.take("priorityClassSource").text() == workload_class_source;
  if (name.is_null() || name == Json::string("")) return;
  const Kind kind = is_kueues ? Kind::WorkloadPriorityClass : Kind::PriorityClass;
  spec.set("priorityClassRef",
           Json::object({{"kind", Json::string(info(kind).name)}, {"name", name}}));
}

Json string_schema(const char* description) {
  return Json::object(
      {{"type", Json::string("string")}, {"description", Json::string(description)}});
}

}  // namespace

void upgrade_kueue_version(Json& document) {
  const Text& version = document["apiVersion"].text();
  if (version != v1beta1 && version != "kueue.x-k8s.io/v1alpha1") return;
  document.set("apiVersion", Json::string(api_version_of(Kind::Unit)));
  for (const Renaming& each : renamings) {
    if (!is_of_kind(document, each.kind) || !document[each.part].is_object()) continue;
    rename_member(document.edit(each.part), each.older, each.newer);
  }
  if (document["status"].is_object()) {
    document.edit("status").take("flavors");
    document.edit("status").take("pendingWorkloadsStatus");
  }
  if (!document["spec"].is_object()) return;
  Json& spec = document.edit("spec");
  if (is_of_kind(document, Kind::ClusterQueue)) upgrade_cluster_queue(spec);
  if (is_of_kind(document, Kind::Unit)) upgrade_workload(spec);
  if (is_of_kind(document, Kind::Cohort)) rename_member(spec, "parent", "parentName");
  // Kueue ignores it too.
  if (is_of_kind(document, Kind::AdmissionCheck)) spec.take("retryDelayMinutes");
}

void downgrade_kueue_version(Json& document) {
  document.set("apiVersion", Json::string(v1beta1));
  for (const Renaming& each : renamings) {
    if (!is_of_kind(document, each.kind) || !document[each.part].is_object()) continue;
    rename_member(document.edit(each.part), each.newer, each.older);
  }
  for (const auto& [field, older] : stops_of_search) {
    if (document["spec"]["flavorFungibility"][field].text() != "MayStopSearch") continue;
    document.edit("spec").edit("flavorFungibility").set(field, Json::string(older));
  }
  if (document["spec"]["priorityClassRef"].is_object()) {
    Json& spec = document.edit("spec");
    const Json reference = spec.take("priorityClassRef");
    const bool is_kueues = is_of_kind(reference, Kind::WorkloadPriorityClass);
    spec.set("priorityClassName", reference["name"])
        .set("priorityClassSource",
             Json::string(is_kueues ? workload_class_source : pod_class_source));
  }
}

void downgrade_schema(Kind kind, Json& schema) {
  const auto fields_of = [&](std::string_view part) -> Json& {
    return schema.edit("properties").edit(part).edit("properties");
  };
  for (const Renaming& each : renamings) {
    if (each.kind == kind) rename_member(fields_of(each.part), each.newer, each.older);
  }
  if (kind == Kind::ClusterQueue) {
    Json& spec = fields_of("spec");
    spec.edit("admissionChecks")
        .set("type", Json::string("array"))
        .set("description", Json::string("Stored and shown as admissionChecksStrategy."))
        .set("items", string_schema("A check for every flavor."));
    for (const auto& [field, older] : stops_of_search) {
      Json& values = spec.edit("flavorFungibility").edit("properties").edit(field).edit("enum");
      values.edit_items().push_back(Json::string(older));
    }
  }
  if (kind == Kind::Unit) {
    Json& spec = fields_of("spec");
    spec.take("priorityClassRef");
    spec.set("priorityClassName", string_schema("The class that its priority comes from."));
    spec.set("priorityClassSource",
             string_schema("kueue.x-k8s.io/workloadpriorityclass, or the default, "
                           "scheduling.k8s.io/priorityclass."));
  }
}

void prepare_for_patch(Json& document, const Json& patch) {
  const Json* names = patch["spec"].find("admissionChecks");
  if (names == nullptr || !is_of_kind(document, Kind::ClusterQueue)) return;
  // kubectl leaves out what is already so, and shows that only in its copy of the manifest.
  const Json& applied =
      patch["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"];
  if (parse_json(applied.text()).value_or(Json())["spec"]["admissionChecksStrategy"].is_null()) {
    document.edit("spec").take("admissionChecksStrategy");
  }
}

}  // namespace sluice::codec
