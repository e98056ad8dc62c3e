#include "storage/offline/import.h"

#include <set>
#include <unordered_set>

#include "engine/model/annotations.h"
#include "engine/quota/requests.h"
#include "storage/offline/object_check.h"
#include "storage/random_uid.h"
#include "storage/store_builder.h"

namespace sluice::storage {
namespace {

void add_missing_namespaces(std::vector<Object>& objects) {
  std::set<Text> missing;
  for (const Object& object : objects) {
    if (!object.key().ns.empty()) missing.insert(object.key().ns);
  }
  for (const Object& object : objects) {
    if (object.kind() == Kind::Namespace) missing.erase(object.key().name);
  }
  for (const Text& name : missing) {
    Object& added = objects.emplace_back(make_object({Kind::Namespace, {}, name}));
    set_label(added.definition.edit().metadata.labels, namespace_name_label, name);
  }
}

// An assignment that does not say what it uses would be charged nothing.
void complete_usage(const UnitSpec& spec, Admission& admission) {
  for (PodSetAssignment& assignment : admission.pod_set_assignments.edit()) {
    const PodSet* pod_set = find_named(spec.pod_sets, assignment.name);
    if (pod_set == nullptr || !assignment.resource_usage.empty()) continue;
    for (const ResourceAmount& each : per_pod_amounts(pod_set->pod.requests, {})) {
      if (find_label(assignment.flavors, each.name) == nullptr) continue;
      add_to(
          assignment.resource_usage, each.name,
          saturating_multiply(each.amount, std::max(0, assignment.count.value_or(pod_set->count))));
    }
  }
}

void adopt(Object& object, Revision revision, Timestamp now) {
  Metadata& metadata = object.definition.edit().metadata;
  metadata.created_at = object.revision = object.defined_at = object.edited_at = revision;
  metadata.generation = std::max<std::int64_t>(metadata.generation, 1);
  if (metadata.uid == Uid{}) metadata.uid = random_uid();
  if (metadata.creation_time == Timestamp{}) metadata.creation_time = now;
  if (object.kind() != Kind::Unit) return;
  auto& status = object.edit_status<UnitStatus>();
  status.hold = {};
  status.epoch = status.claim ? revision : Revision{};
}

void adopt_reservation(Object& unit, Revision revision) {
  auto& status = unit.edit_status<UnitStatus>();
  status.epoch = status.reserved_at = unit.revision = unit.edited_at = revision;
  complete_usage(unit.spec_as<UnitSpec>(), status.admission.edit());
}

// Returns the last revision that it has given out.
Revision adopt_cluster_objects(std::vector<Object>& objects, Revision head, Timestamp now) {
  std::vector<Object*> adopted;
  for (Object& object : objects) {
    if (object.metadata().created_at == Revision{}) adopted.push_back(&object);
  }
  std::ranges::stable_sort(adopted, {}, [&](const Object* object) {
    const Timestamp created = object->metadata().creation_time;
    return created == Timestamp{} ? Timestamp::max() : created;
  });
  for (Object* object : adopted) adopt(*object, head = next(head), now);

  std::erase_if(adopted, [](const Object* object) {
    return object->kind() != Kind::Unit || !object->status_as<UnitStatus>().admission;
  });
  std::ranges::stable_sort(adopted, {}, [](const Object* unit) {
    const Condition* reserved = find_condition(conditions_of(*unit), condition::quota_reserved);
    return reserved != nullptr ? reserved->last_transition_time : Timestamp{};
  });
  for (Object* unit : adopted) adopt_reservation(*unit, head = next(head));
  return head;
}

Result<> check_import(const std::vector<Object>& objects, const Progress& progress) {
  Engine engine({});
  std::unordered_set<Revision> creations;
  ProgressCounter counter(progress, "objects validated");
  for (const Object& object : objects) {
    SLUICE_TRY(check_object(object));
    if (engine.find(object.key())) return tl::unexpected(is_there_twice(object.key()));
    engine.put({.object = std::make_shared<Object>(object)});
    if (!creations.insert(object.metadata().created_at).second) {
      return fail(Code::Invalid, to_string(object.key()) + " has the createdAt of another object");
    }
    SLUICE_TRY(counter.add());
  }
  const std::vector<std::string> disagreements = engine.audit();
  if (!disagreements.empty()) return fail(Code::Invalid, disagreements.front());
  return {};
}

}  // namespace

Result<Revision> prepare_import(Export& source, Timestamp now, const Progress& progress) {
  auto& [revision, objects, hours] = source;
  for (const Object& object : objects) {
    if (object.metadata().created_at != Revision{} && object.revision > revision) {
      return fail(Code::Invalid, to_string(object.key()) + " is newer than the export's revision");
    }
  }
  add_missing_namespaces(objects);
  const Revision head = adopt_cluster_objects(objects, incarnation_start(revision, now), now);
  SLUICE_TRY(check_import(objects, progress));
  return head;
}

Result<Incarnation> import_objects(Export source, const std::string& directory, Timestamp now,
                                   const Progress& progress) {
  const Result<Revision> head = prepare_import(source, now, progress);
  SLUICE_TRY(head);
  const auto builder = StoreBuilder::begin(Directory(directory), StoreBuilder::Purpose::Copy);
  SLUICE_TRY(builder);
  ProgressCounter counter(progress, "objects written");
  for (const Object& object : source.objects) {
    SLUICE_TRY((*builder)->add(object));
    SLUICE_TRY(counter.add());
  }
  for (const auto& [key, row] : source.hours) SLUICE_TRY((*builder)->add(key, row));
  return finish_incarnation(**builder, *head, now);
}

}  // namespace sluice::storage
