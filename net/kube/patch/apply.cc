#include "net/kube/patch/apply.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/check.h"
#include "engine/model/syntax.h"
#include "net/kube/patch/ownership.h"

namespace sluice::kube {
namespace {

using codec::Json;

constexpr std::string_view last_applied = "kubectl.kubernetes.io/last-applied-configuration";

void set_managers(Object& object, bool on_status, List<FieldManager> managers) {
  if (on_status) {
    object.status_managers = std::move(managers);
  } else if (managers != object.metadata().managers) {
    object.definition.edit().metadata.managers = std::move(managers);
  }
}

const FieldValue* field_at(const Fields& fields, std::string_view path) {
  const auto found = fields.by_path.find(path);
  return found == fields.by_path.end() ? nullptr : &found->second;
}

bool differs(const FieldValue* before, const FieldValue* after) {
  if (before == nullptr || after == nullptr) return before != after;
  return before->hash != after->hash ||
         (before->structure.is_condition() && *before->value != *after->value);
}

// One apply, from the stored version to the new one.
class Application {
 public:
  Application(const Object* stored, const Json& intent, const FieldWrite& write,
              const codec::ReadOptions& options)
      : stored_(stored),
        write_(write),
        options_(options),
        applier_{write.manager, true},
        structure_(document_type(*options.kind, options.form)),
        intent_(part_of(intent, write.on_status)),
        wanted_(fields_of(structure_, intent_)),
        document_(stored == nullptr ? Json() : part_of(*stored, write.on_status, options.form)),
        before_(fields_of(structure_, document_)),
        ownership_(stored, write.on_status, before_) {}

  Result<Object> run() {
    if (wanted_.is_cut_short() || before_.is_cut_short()) {
      return fail(Code::TooLarge, "the object has too many fields for an apply; update it instead");
    }
    if (!wanted_.repeated.empty()) {
      return fail(Code::Malformed, fmt::format("{} is there twice", quote(wanted_.repeated)));
    }
    const Json& annotation = document_["metadata"]["annotations"][last_applied];
    const bool migrates = applier_.name == "kubectl" && annotation.is_string();
    if (migrates) take_over_from_client_side(annotation.text());

    Json merged = document_;
    remove_fields(structure_, merged, give_up_omitted());
    merge_fields(structure_, merged, intent_);
    if (migrates && intent_["metadata"]["annotations"][last_applied].is_null()) {
      // A later client-side apply starts from this.
      merged.edit("metadata")
          .edit("annotations")
          .set(last_applied, Json::string(to_string(intent_) + '\n'));
    }
    Result<Object> object = read(merged);
    SLUICE_TRY(object);

    // Values are compared as they will be stored, where "2000m" of a usage is "2".
    const Json result = part_of(*object, write_.on_status, options_.form);
    const Fields after = fields_of(structure_, result);
    SLUICE_TRY(claim_wanted(after));
    set_managers(*object, write_.on_status, ownership_.to_managers(after));
    return object;
  }

 private:
  // What kubectl applied from the client side, and nobody has changed since, becomes its own.
  void take_over_from_client_side(std::string_view annotation) {
    const Json previous = codec::parse_json(annotation).value_or(Json());
    const Fields fields = fields_of(structure_, previous);
    for (const auto& [path, field] : fields.by_path) {
      if (differs(&field, field_at(before_, path))) continue;
      Ownership::Owners owners = ownership_.owners_of(path);
      std::erase_if(owners, [](const Owner& owner) { return !owner.applies; });
      owners.insert(applier_);
      ownership_.set_owners(path, std::move(owners));
    }
  }

  bool holds_anothers_field(const std::string& entity) const {
    for (auto inner = before_.by_path.upper_bound(entity);
         inner != before_.by_path.end() && inner->first.starts_with(entity); ++inner) {
      if (!is_inside(inner->first, entity) || !ownership_.is_recorded(inner->first)) continue;
      if (Ownership::Owners owners = ownership_.owners_of(inner->first);
          owners.size() > owners.count(applier_)) {
        return true;
      }
    }
    return false;
  }

  // Returns the fields that are left without an owner.
  std::set<std::string> give_up_omitted() {
    std::set<std::string> orphans;
    std::string_view kept_whole = "none";
    for (const auto& [path, field] : before_.by_path) {
      if (wanted_.by_path.contains(path) || is_inside(path, kept_whole)) continue;
      Ownership::Owners owners = ownership_.owners_of(path);
      if (owners.erase(applier_) == 0) continue;
      if (owners.empty() && field.has_parts && holds_anothers_field(path)) {
        kept_whole = path;  // A part of it would be no valid value.
        continue;
      }
      if (owners.empty()) orphans.insert(path);
      ownership_.set_owners(path, std::move(owners));
    }
    return orphans;
  }

  Result<Object> read(const Json& merged) const {
    codec::ReadOptions options = options_;
    options.skip_status = !write_.on_status;
    Result<Object> object = codec::read_object(merged, options);
    if (!object || stored_ == nullptr) return object;
    if (write_.on_status) {
      object->definition = stored_->definition;
    } else {
      object->status = stored_->status;
    }
    object->revision = stored_->revision;
    codec::restore_hidden_fields(*object, *stored_);
    return object;
  }

  Result<> claim_wanted(const Fields& after) {
    std::vector<FieldConflict> conflicts;
    for (const auto& [path, field] : wanted_.by_path) {
      Ownership::Owners owners = ownership_.owners_of(path);
      owners.erase(applier_);
      if (!owners.empty() && differs(field_at(before_, path), field_at(after, path))) {
        if (!write_.force) {
          for (const Owner& owner : owners) conflicts.push_back({owner.name, printable(path)});
        }
        owners.clear();
      }
      owners.insert(applier_);
      ownership_.set_owners(path, std::move(owners));
    }
    if (conflicts.empty()) return {};
    Error first{.code = Code::Conflict,
                .message = "conflict with " + quote(conflicts.front().manager),
                .field = conflicts.front().path};
    if (write_.conflicts != nullptr) *write_.conflicts = std::move(conflicts);
    return tl::unexpected(std::move(first));
  }

  const Object* stored_;
  const FieldWrite& write_;
  const codec::ReadOptions& options_;
  const Owner applier_;
  const Structure structure_;
  const Json intent_;
  const Fields wanted_;
  const Json document_;
  const Fields before_;
  Ownership ownership_;
};

// Such an apply can neither change nor give up any other field.
bool is_only_about_conditions(const Object& stored, const Json& intent, const FieldWrite& write) {
  const Json& status = intent["status"];
  return stored.kind() == Kind::Unit && write.manager != admission_manager &&
         status.members().size() == 1 && status["conditions"].is_array() &&
         status["conditions"].items().size() <= limits::conditions_max &&
         records_only_conditions(stored.status_managers);
}

// Most applies report one condition, and the rest of the status need not go through JSON for it.
Result<Object> apply_conditions(const Object& stored, const Json& intent, const FieldWrite& write,
                                const codec::ReadOptions& options) {
  const auto is_untouched = [&](const Condition& condition) {
    const auto is_wanted = [&](const Json& item) { return item["type"].text() == condition.type; };
    const auto is_recorded = [&](const FieldManager& manager) {
      return std::ranges::any_of(manager.fields, [&](const ManagedField& field) {
        return field.path.view().find(condition.type) != std::string_view::npos;
      });
    };
    return std::ranges::none_of(intent["status"]["conditions"].items(), is_wanted) &&
           std::ranges::none_of(stored.status_managers, is_recorded);
  };
  UnitStatus touched{.conditions = conditions_of(stored)};
  touched.conditions.erase_if(is_untouched);
  Object bare = stored;
  bare.status = std::move(touched);
  Result<Object> applied = Application(&bare, intent, write, options).run();
  SLUICE_TRY(applied);

  UnitStatus status = stored.status_as<UnitStatus>();
  const Conditions& written = conditions_of(*applied);
  status.conditions.erase_if([&](const Condition& condition) {
    return !is_untouched(condition) && find_condition(written, condition.type) == nullptr;
  });
  for (const Condition& condition : written) {
    const std::span<Condition> all = status.conditions.edit();
    const auto same = std::ranges::find(all, condition.type, &Condition::type);
    (same != all.end() ? *same : status.conditions.push_back({})) = condition;
  }
  applied->status = std::move(status);
  return applied;
}

}  // namespace

Result<Object> server_side_apply(const Object* stored, const Json& intent, const FieldWrite& write,
                                 const codec::ReadOptions& options) {
  SLUICE_CHECK(options.kind && (stored != nullptr || !write.on_status));
  if (!intent.is_object()) {
    return fail(Code::Malformed, fmt::format("expected an object, not {}", describe(intent)));
  }
  if (write.on_status && is_only_about_conditions(*stored, intent, write)) {
    return apply_conditions(*stored, intent, write, options);
  }
  return Application(stored, intent, write, options).run();
}

void record_update(const Object* before, Object& after, const FieldWrite& write) {
  if (before == nullptr) return set_managers(after, false, {creator_record(write.manager)});
  const Structure structure(document_type(after.kind(), {}));
  const Json old_part = part_of(*before, write.on_status, {});
  const Json new_part = part_of(after, write.on_status, {});
  const Fields old_fields = fields_of(structure, old_part);
  const Fields new_fields = fields_of(structure, new_part);
  Ownership ownership(before, write.on_status, old_fields);
  bool changes = old_fields.by_path.size() != new_fields.by_path.size();
  for (const auto& [path, field] : new_fields.by_path) {
    if (!differs(field_at(old_fields, path), &field)) continue;
    ownership.set_owners(path, {{write.manager}});
    changes = true;
  }
  set_managers(after, write.on_status,
               changes ? ownership.to_managers(new_fields) : managers_of(*before, write.on_status));
}

}  // namespace sluice::kube
