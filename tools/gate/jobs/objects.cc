#include "tools/gate/jobs/objects.h"

#include <algorithm>

#include "tools/gate/jobs/names.h"

namespace sluice::gate {
namespace {

using codec::Json;

// Counted from the deletionTimestamp, which is the end of the pod's grace period.
constexpr Duration dead_node_wait = std::chrono::minutes(5);

bool is_our_gate(const Json& gate) { return gate["name"].text() == names::scheduling_gate; }

}  // namespace

const Text& label_of(const Json& object, std::string_view key) {
  return object["metadata"]["labels"][key].text();
}

const Text& annotation_of(const Json& object, std::string_view key) {
  return object["metadata"]["annotations"][key].text();
}

void put_label(Json& object, std::string_view key, const Text& value) {
  object.edit("metadata").edit("labels").set(key, Json::string(value));
}

void put_annotation(Json& object, std::string_view key, const Text& value) {
  object.edit("metadata").edit("annotations").set(key, Json::string(value));
}

void drop_annotation(Json& object, std::string_view key) {
  if (object["metadata"]["annotations"].find(key) == nullptr) return;
  object.edit("metadata").edit("annotations").take(key);
}

bool is_being_deleted(const Json& object) {
  return !object["metadata"]["deletionTimestamp"].is_null();
}

bool is_suspended_job(const manifests::KindRow& kind, const Json& job) {
  return !kind.suspend.empty() && manifests::value_at(job, kind.suspend).is_true();
}

const Json& controller_of(const Json& object) {
  for (const Json& owner : object["metadata"]["ownerReferences"].items()) {
    if (owner["controller"].is_true()) return owner;
  }
  static const Json none;
  return none;
}

const Text& group_name_of(const Json& pod) {
  const Text& label = label_of(pod, names::group_name);
  return label.empty() ? annotation_of(pod, names::group_name) : label;
}

bool has_pod_finalizer(const Json& pod) {
  return std::ranges::any_of(pod["metadata"]["finalizers"].items(),
                             [](const Json& name) { return name.text() == names::managed; });
}

void add_pod_finalizer(Json& pod) {
  if (has_pod_finalizer(pod)) return;
  pod.edit("metadata").edit("finalizers").edit_items().push_back(Json::string(names::managed));
}

bool has_gate(const Json& pod) {
  return std::ranges::any_of(pod["spec"]["schedulingGates"].items(), is_our_gate);
}

void add_gate(Json& pod) {
  if (has_gate(pod)) return;
  const Json gate = Json::object({{"name", Json::string(names::scheduling_gate)}});
  pod.edit("spec").edit("schedulingGates").edit_items().push_back(gate);
}

void remove_gate(Json& pod) {
  pod.edit("spec").edit("schedulingGates").edit_items().erase_if(is_our_gate);
}

bool has_final_phase(const Json& pod) {
  const Text& phase = pod["status"]["phase"].text();
  return phase == "Succeeded" || phase == "Failed";
}

std::optional<Timestamp> given_up_at(const Json& pod) {
  const auto deleted = parse_timestamp(pod["metadata"]["deletionTimestamp"].text());
  return deleted ? std::optional(*deleted + dead_node_wait) : std::nullopt;
}

bool is_live(const Json& pod, Timestamp now) {
  if (has_final_phase(pod) || has_gate(pod)) return false;
  if (!is_being_deleted(pod)) return true;
  // A deleted pod is never bound. Metadata alone does not show whether it was.
  const bool is_whole = !pod["spec"]["containers"].is_null();
  if (is_whole && pod["spec"]["nodeName"].text().empty()) return false;
  return now < given_up_at(pod).value_or(Timestamp::max());
}

Json merge_patch_between(const Json& before, const Json& after) {
  if (!before.is_object() || !after.is_object()) return after;
  Json patch = Json::object();
  for (const Json::Member& member : before.members()) {
    if (after.find(member.name) == nullptr) patch.edit_members().push_back({member.name, Json()});
  }
  for (const Json::Member& member : after.members()) {
    const Json& old = before[member.name];
    if (old == member.value) continue;
    patch.edit_members().push_back({member.name, merge_patch_between(old, member.value)});
  }
  return patch;
}

}  // namespace sluice::gate
