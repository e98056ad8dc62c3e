#include "net/kube/patch/ownership.h"

#include <algorithm>
#include <array>

#include "engine/model/syntax.h"

namespace sluice::kube {
namespace {

using codec::Json;

// As in Kubernetes. Past this the oldest updaters are forgotten.
constexpr std::size_t updaters_max = 10;

constexpr std::string_view condition_path = ".status.conditions[type=\"";

// Whether Kueue's libraries send the field whenever they apply as kueue-admission.
bool is_sent_with_admission(std::string_view path) {
  if (path.starts_with(".status.reclaimablePods")) return false;
  if (!take_prefix(path, condition_path)) return true;
  constexpr std::array types = {
      condition::quota_reserved,      condition::admitted, condition::evicted,
      condition::preempted,           condition::requeued, condition::pods_ready,
      condition::deactivation_target, condition::finished};
  return std::ranges::find(types, take_until(path, '"')) != types.end();
}

}  // namespace

Json part_of(Json document, bool on_status) {
  Json status = document.take("status");
  return on_status ? Json::object({{"status", std::move(status)}}) : document;
}

Json part_of(const Object& object, bool on_status, codec::JsonForm form) {
  if (!on_status) {
    Object bare = object;
    bare.status = default_status(object.kind());
    return part_of(codec::to_json(bare, form), false);
  }
  const codec::Description* type = codec::form_of(object.kind()).status;
  return Json::object(
      {{"status", type == nullptr ? Json() : codec::json_of(*type, codec::status_in(object))}});
}

bool records_only_conditions(const List<FieldManager>& managers) {
  return std::ranges::all_of(managers, [](const FieldManager& manager) {
    return std::ranges::all_of(manager.fields, [](const ManagedField& field) {
      return field.path.view().starts_with(condition_path);
    });
  });
}

Ownership::Ownership(const Object* stored, bool on_status, const Fields& fields)
    : fields_(fields),
      on_status_(on_status),
      is_unit_(stored != nullptr && stored->kind() == Kind::Unit) {
  if (stored == nullptr) return;
  managers_ = managers_of(*stored, on_status);
  for (const FieldManager& manager : managers_) {
    if (manager.fields.empty() && !on_status) creator_ = Owner{manager.name};
    for (const ManagedField& owned : manager.fields) {
      const auto field = fields.by_path.find(owned.path.view());
      if (field != fields.by_path.end() && field->second.hash == owned.value_hash) {
        recorded_[field->first].insert({manager.name, manager.applies});
      }
    }
  }
}

Ownership::Owners Ownership::inferred(const std::string& path, const FieldValue& field) const {
  if (on_status_) {
    return is_unit_ && is_sent_with_admission(path) ? Owners{{admission_manager, true}} : Owners();
  }
  if (creator_) return {*creator_};
  return field.structure.is_default(*field.value) ? Owners() : Owners{{"sluice"}};
}

Ownership::Owners Ownership::owners_of(const std::string& path) const {
  if (const auto found = recorded_.find(path); found != recorded_.end()) return found->second;
  const auto field = fields_.by_path.find(path);
  return field == fields_.by_path.end() ? Owners() : inferred(path, field->second);
}

Ownership::Owners Ownership::owners_of(const std::string& path, const FieldValue& field) const {
  const auto found = recorded_.find(path);
  return found != recorded_.end() ? found->second : inferred(path, field);
}

void Ownership::set_owners(const std::string& path, Owners owners) {
  recorded_[path] = std::move(owners);
}

List<FieldManager> Ownership::to_managers(const Fields& after) const {
  std::map<Owner, List<ManagedField>> owned;
  for (const auto& [path, owners] : recorded_) {
    const auto field = after.by_path.find(path);
    if (field == after.by_path.end() || owners == inferred(path, field->second)) continue;
    for (const Owner& owner : owners) owned[owner].push_back({path, field->second.hash});
  }
  // The order stays, so that a write that changes nothing gives an equal list.
  List<FieldManager> managers;
  if (creator_) managers.push_back(creator_record(creator_->name));
  auto updaters = static_cast<std::size_t>(
      std::ranges::count_if(owned, [](const auto& entry) { return !entry.first.applies; }));
  for (const FieldManager& manager : managers_) {
    if (manager.fields.empty()) continue;
    auto entry = owned.extract({manager.name, manager.applies});
    if (entry.empty()) continue;
    if (!manager.applies && updaters > updaters_max) {
      --updaters;
    } else {
      managers.push_back({manager.name, manager.applies, std::move(entry.mapped())});
    }
  }
  for (const auto& [owner, fields] : owned) managers.push_back({owner.name, owner.applies, fields});
  return managers;
}

}  // namespace sluice::kube
