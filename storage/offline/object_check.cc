#include "storage/offline/object_check.h"

#include "engine/model/large_fields.h"
#include "engine/validation/validation.h"
#include "storage/codec/json/pod_template.h"

namespace sluice::storage {
namespace {

Result<> validate_stored(const Object& object) {
  SLUICE_TRY(validate_definition(*object.definition));
  SLUICE_TRY(validate_status(object));
  // The text of a pod template is shown as it is stored, so it must be one.
  Definition derived = *object.definition;
  SLUICE_TRY(codec::complete_templates(derived));
  if (size_in_bytes(object) > limits::stored_object_bytes_max) {
    return fail(Code::TooLarge, to_string(object.key()) + " is larger than an object may be");
  }
  const Metadata& metadata = object.metadata();
  if (metadata.uid == Uid{}) return invalid("metadata.uid", "must be set");
  // Either may be the later: a priority class can be redefined without an edit of its value.
  const auto [earlier, later] = std::minmax(object.defined_at, object.edited_at);
  if (metadata.created_at == Revision{} || metadata.created_at > earlier ||
      later > object.revision) {
    return invalid("metadata.resourceVersion",
                   "must be at or after editedAt and definedAt, and those at or after createdAt");
  }
  const auto* unit = std::get_if<UnitStatus>(&object.status);
  if (unit != nullptr && std::max({unit->epoch, unit->reserved_at, unit->requeued_at,
                                   arrival_of(object)}) > object.revision) {
    return invalid("status", "must name no revision after the object's own");
  }
  return {};
}

}  // namespace

Result<> check_object(const Object& object) {
  return validate_stored(object).map_error([&](Error error) {
    error.subject = object.key();
    return error;
  });
}

void enter_as_a_server_would(Engine& engine, const ObjectPtr& object) {
  if (object->kind() == Kind::Unit && phase_of(*object) == Phase::Finished) return;
  engine.put({.object = std::make_shared<const Object>(without_large_fields(*object))});
}

Error is_there_twice(const Key& key) {
  return {Code::AlreadyExists, to_string(key) + " is there twice"};
}

}  // namespace sluice::storage
