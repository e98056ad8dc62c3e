#include "tools/manifests/normalize.h"

#include "engine/model/annotations.h"
#include "storage/codec/json/kubernetes_types.h"

namespace sluice::manifests {

using codec::Json;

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
