#include "tools/manifests/normalize.h"

#include <algorithm>
#include <initializer_list>

#include "engine/model/annotations.h"
#include "storage/codec/json/kubernetes_types.h"
#include "storage/codec/json/objects.h"

namespace sluice::manifests {
namespace {

using codec::Json;

bool is_among(const Text& name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name.view()) != names.end();
}

// With both names there the old one stays, and the reader refuses it.
void rename_member(Json& object, std::string_view from, std::string_view to) {
  if (object.find(from) != nullptr && object[to].is_null()) object.set(to, object.take(from));
}

void upgrade_cluster_queue(Json& spec) {
  rename_member(spec, "cohort", "cohortName");
  if (spec["admissionChecks"].is_array() && spec["admissionChecksStrategy"].is_null()) {
    const Json names = spec.take("admissionChecks");
    for (const Json& name : names.items()) {
      Json& rules = spec.edit("admissionChecksStrategy").edit("admissionChecks");
      rules.edit_items().push_back(Json::object({{"name", name}}));
    }
  }
  for (const auto& [field, old_value] :
       {std::pair("whenCanBorrow", "Borrow"), std::pair("whenCanPreempt", "Preempt")}) {
    if (spec["flavorFungibility"][field].text() == old_value) {
      spec.edit("flavorFungibility").set(field, Json::string("MayStopSearch"));
    }
  }
}

void upgrade_workload(Json& spec) {
  const Json name = spec.take("priorityClassName");
  const bool is_kueues =
      spec.take("priorityClassSource").text() == "kueue.x-k8s.io/workloadpriorityclass";
  if (name.is_null() || name == Json::string("")) return;
  const Kind kind = is_kueues ? Kind::WorkloadPriorityClass : Kind::PriorityClass;
  spec.set("priorityClassRef",
           Json::object({{"kind", Json::string(info(kind).name)}, {"name", name}}));
}

void upgrade_status(Json& status) {
  rename_member(status, "flavorUsage", "flavorsUsage");
  rename_member(status, "accumulatedPastExexcutionTimeSeconds",
                "accumulatedPastExecutionTimeSeconds");
  status.take("flavors");
  status.take("pendingWorkloadsStatus");
}

}  // namespace

void upgrade_kueue_version(Json& document) {
  if (!is_among(document["apiVersion"].text(),
                {"kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"})) {
    return;
  }
  document.set("apiVersion", Json::string(codec::api_version_of(Kind::Unit)));
  if (document["status"].is_object()) upgrade_status(document.edit("status"));
  if (!document["spec"].is_object()) return;
  const Text kind = document["kind"].text();
  Json& spec = document.edit("spec");
  if (kind == "ClusterQueue") upgrade_cluster_queue(spec);
  if (kind == "Workload") upgrade_workload(spec);
  if (kind == "Cohort") rename_member(spec, "parent", "parentName");
  if (kind == "AdmissionCheck") spec.take("retryDelayMinutes");  // Kueue ignores it too.
}

void tidy_pod_sets(Json& unit) {
  if (!unit["spec"]["podSets"].is_array()) return;
  for (Json& pod_set : unit.edit("spec").edit("podSets").edit_items().edit()) {
    if (!pod_set["template"].is_object()) continue;
    Json& pod = pod_set.edit("template");
    pod = codec::check_kubernetes_type("PodTemplateSpec", pod,
                                       {.lenient_scalars = true, .keep_faults = true})
              .pruned;
  }
}

void remove_server_metadata(Json& document) {
  if (!document["metadata"].is_object()) return;
  Json& metadata = document.edit("metadata");
  for (const auto* name :
       {"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp"}) {
    metadata.take(name);
  }
  if (metadata["annotations"].is_object()) {
    metadata.edit("annotations").take("kubectl.kubernetes.io/last-applied-configuration");
  }
  if (metadata["finalizers"].is_array()) {
    metadata.edit("finalizers").edit_items().erase_if([](const Json& name) {
      return name.text() == in_use_finalizer;
    });
  }
}

}  // namespace sluice::manifests
