#include "tools/gate/jobs/subject.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <array>

#include "engine/model/annotations.h"
#include "engine/model/syntax.h"
#include "tools/gate/jobs/names.h"
#include "tools/gate/jobs/objects.h"

namespace sluice::gate {
namespace {

using codec::Json;
using manifests::KindRow;
using manifests::KindTable;

constexpr std::size_t unit_prefix_bytes_max = 247;

// A RayJob with a selector runs on a cluster that exists already, and makes no pods to count.
bool uses_others_pods(const KindRow& kind, const Json& job) {
  return kind.special == KindRow::Special::RayJob &&
         !job["spec"]["clusterSelector"].members().empty();
}

std::optional<Subject> recorded_subject(const KindTable& kinds, const Object& unit) {
  const Metadata& metadata = unit.metadata();
  const Text* group = find_label(metadata.annotations, annotation::job_api_group);
  const Text* kind = find_label(metadata.annotations, annotation::job_kind);
  const Text* name = find_label(metadata.annotations, names::job_name);
  const Text* uid = find_label(metadata.labels, job_uid_label);
  if (kind == nullptr || name == nullptr || uid == nullptr) return std::nullopt;
  const KindRow* row = kinds.find(group == nullptr ? Text() : *group, *kind);
  if (row == nullptr) return std::nullopt;
  return Subject{row->group, row->kind, unit.key().ns, *name, *uid};
}

}  // namespace

Key Subject::unit_key() const {
  if (is_pod_group()) return {Kind::Unit, ns, name};
  const std::string identity =
      fmt::format("{}\n{}\n{}\n{}", kind.view(), group.view(), name.view(), uid.view());
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(identity.data()), identity.size(), digest.data());
  const std::string prefix = (lower_case(kind) + '-' + name.str()).substr(0, unit_prefix_bytes_max);
  return {Kind::Unit, ns,
          fmt::format("{}-{:02x}{:02x}{:x}", prefix, digest[0], digest[1], digest[2] >> 4)};
}

bool is_child(const KindTable& kinds, const Json& object) {
  const Json& owner = controller_of(object);
  const KindRow* parent = kinds.find(owner);
  const Text& unqueued = annotation_of(object, names::unqueued_parent);
  // The finalizer shows a pod that Kueue has queued by itself.
  return parent != nullptr && !parent->is_pod() && !has_pod_finalizer(object) &&
         (unqueued.empty() || unqueued != owner["uid"].text());
}

bool is_queued_itself(const KindTable& kinds, const KindRow& kind, const Json& object) {
  return !label_of(object, names::queue).empty() && !is_child(kinds, object) &&
         !uses_others_pods(kind, object);
}

std::optional<Subject> subject_of(const KindTable& kinds, const KindRow& kind, const Json& object) {
  const Json& metadata = object["metadata"];
  const Subject own{kind.group, kind.kind, metadata["namespace"].text(), metadata["name"].text(),
                    metadata["uid"].text()};
  if (!kind.is_pod()) {
    const bool is_followed = !annotation_of(object, names::stamp).empty() ||
                             is_child(kinds, object) || is_queued_itself(kinds, kind, object);
    return is_followed ? std::optional(own) : std::nullopt;
  }
  if (label_of(object, names::managed) != "true") return std::nullopt;
  if (is_child(kinds, object)) {
    const Json& owner = controller_of(object);
    const KindRow& parent = *kinds.find(owner);
    if (!parent.gates_pods()) return std::nullopt;
    return Subject{parent.group, parent.kind, own.ns, owner["name"].text(), owner["uid"].text()};
  }
  // An orphan of a job whose pods are gated still counts for that job.
  if (const Text& uid = label_of(object, names::job_uid); !uid.empty()) {
    const KindRow* parent = kinds.find(annotation_of(object, annotation::job_api_group),
                                       annotation_of(object, annotation::job_kind));
    if (parent == nullptr) return std::nullopt;
    return Subject{parent->group, parent->kind, own.ns, annotation_of(object, names::job_name),
                   uid};
  }
  const Text& group = group_name_of(object);
  return group.empty() ? own : Subject{own.group, own.kind, own.ns, group, {}};
}

std::optional<Subject> subject_of(const KindTable& kinds, const Object& unit) {
  const Key& key = unit.key();
  if (find_label(unit.metadata().annotations, names::is_group) != nullptr) {
    return Subject{{}, "Pod", key.ns, key.name, {}};
  }
  std::optional<Subject> subject = recorded_subject(kinds, unit);
  for (const OwnerReference& owner : unit.metadata().owner_references) {
    const KindRow* row = kinds.find(Json::object(
        {{"apiVersion", Json::string(owner.api_version)}, {"kind", Json::string(owner.kind)}}));
    if (!subject && row != nullptr && owner.controller == true) {
      subject = Subject{row->group, row->kind, key.ns, owner.name, owner.uid};
    }
  }
  return subject && subject->unit_key() == key ? subject : std::nullopt;
}

}  // namespace sluice::gate
