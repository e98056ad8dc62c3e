#include "tools/gate/jobs/hold.h"

#include <fmt/core.h>

#include <string>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/gate/jobs/demand.h"
#include "tools/gate/jobs/makers.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"
#include "tools/gate/jobs/progress.h"

namespace sluice::gate {
namespace {

using codec::Json;

std::string pointer_to(const std::string& parent, std::string_view name) {
  std::string pointer = parent + '/';
  for (const char c : name) pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  return pointer;
}

void add_differences(Json& patch, const std::string& path, const Json& before, const Json& after) {
  const auto add = [&](const char* operation, const std::string& at, const Json* value) {
    Json entry = Json::object({{"op", Json::string(operation)}, {"path", Json::string(at)}});
    if (value != nullptr) entry.set("value", *value);
    patch.edit_items().push_back(std::move(entry));
  };
  if (before == after) return;
  if (!before.is_object() || !after.is_object()) return add("add", path, &after);
  for (const Json::Member& member : before.members()) {
    if (after.find(member.name) == nullptr) add("remove", pointer_to(path, member.name), nullptr);
  }
  for (const Json::Member& member : after.members()) {
    add_differences(patch, pointer_to(path, member.name), before[member.name], member.value);
  }
}

Result<> hold_pod(Json& pod) {
  if (!pod["spec"]["nodeName"].text().empty()) {
    return invalid("spec.nodeName", "must be empty, since a pod that is bound cannot wait");
  }
  if (const Text& group = group_name_of(pod); !group.empty()) {
    SLUICE_TRY(group_size_of(pod));
    if (!syntax::subdomain.allows(group)) {
      return invalid(fmt::format("metadata.labels[{}]", names::group_name),
                     fmt::format("must be {}", syntax::subdomain.rule));
    }
    put_annotation(pod, names::role_hash, wished_pod_set(pod));
  }
  add_gate(pod);
  add_pod_finalizer(pod);
  put_label(pod, names::managed, "true");
  pod.edit("metadata").edit("labels").take(names::job_uid);
  return {};
}

Result<bool> has_queued_ancestor(const manifests::KindTable& kinds, const Json& child,
                                 const JobFinders& find) {
  for (const FindJob* source : {&find.cached, &find.fresh}) {
    const Result<Json> ancestor = queued_ancestor(kinds, child, *source);
    SLUICE_TRY(ancestor);
    if (!ancestor->is_null()) return true;
  }
  return false;
}

}  // namespace

Json default_queue_patch(const Json& object) {
  Json labelled = object;
  put_label(labelled, names::queue, names::default_queue);
  Json patch = Json::array();
  add_differences(patch, {}, object, labelled);
  return patch;
}

Result<Json> inherit_patch(const Json& object) {
  for (const Maker& maker : makers) {
    if (object["kind"].text().view() != maker.kind) continue;
    Json labelled = object;
    for (const std::string_view key : inherited_labels) {
      if (const Text& value = label_of(object, key); !value.empty()) {
        put_label(labelled.edit("spec").edit(maker.template_name), key, value);
      }
    }
    Json patch = Json::array();
    add_differences(patch, {}, object, labelled);
    return patch;
  }
  return invalid("kind", "has no template that this gate labels");
}

Result<bool> is_late_pod(const manifests::KindTable& kinds, const Json& pod,
                         const JobFinders& find) {
  const manifests::KindRow* kind = kinds.find(annotation_of(pod, annotation::job_api_group),
                                              annotation_of(pod, annotation::job_kind));
  const Text& name = annotation_of(pod, names::job_name);
  if (kind == nullptr || name.empty() || has_gate(pod)) return false;
  for (const FindJob* source : {&find.cached, &find.fresh}) {
    const Result<Json> job = (*source)(*kind, pod["metadata"]["namespace"].text(), name);
    SLUICE_TRY(job);
    if ((*job)["metadata"]["uid"].text() == label_of(pod, names::job_uid) &&
        !is_being_deleted(*job) && !is_suspended_job(*kind, *job) &&
        outcome_of(*kind, *job).empty()) {
      return false;
    }
  }
  return true;
}

Result<Json> hold_patch(const manifests::KindTable& kinds, const manifests::KindRow& kind,
                        const Json& object, const JobFinders& find) {
  Json patch = Json::array();
  Json held = object;
  if (is_child(kinds, object) && !label_of(object, names::queue).empty()) {
    const Result<bool> is_counted = has_queued_ancestor(kinds, object, find);
    SLUICE_TRY(is_counted);
    if (!*is_counted) mark_parent_unqueued(held);
  }
  if (!is_queued_itself(kinds, kind, held)) return patch;
  const Result<Demand> demand = demand_of(kind, object);
  SLUICE_TRY(demand);

  for (const std::string_view key : {names::stamp, names::restore}) drop_annotation(held, key);
  if (kind.is_pod()) {
    SLUICE_TRY(hold_pod(held));
  } else if (kind.gates_pods()) {
    for (const manifests::JobPodSet& set : demand->pod_sets) {
      Json& pod = manifests::edit_at(held, set.path);
      add_gate(pod);
      put_label(pod, names::managed, "true");
      put_label(pod, names::pod_set, set.name);
    }
  } else {
    manifests::edit_at(held, kind.suspend) = Json::boolean(true);
  }
  add_differences(patch, {}, object, held);
  return patch;
}

}  // namespace sluice::gate
