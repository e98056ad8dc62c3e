#include "net/kube/read_only.h"

#include <fmt/core.h>

#include <cstring>

#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/status_update.h"
#include "storage/codec/json/fields.h"

namespace sluice::kube {
namespace {

constexpr const char* set_by_the_server = "is set by the server, and cannot be written";

Result<> check_status_fields(const Object& stored, const Object& written, Copies copies) {
  const codec::Description* type = codec::form_of(stored.kind()).status;
  if (type == nullptr) return {};
  for (const codec::Property& field : type->properties) {
    // The epoch is a precondition.
    const bool is_writable = stored.kind() == Kind::Unit
                                 ? !field.is_read_only || field.name == "epoch"
                                 : field.name == "conditions";
    if (is_writable) continue;
    const void* value = field.in(codec::status_in(written));
    if (copies == Copies::OfEverything && is_empty(*field.type, value)) continue;
    const void* kept = field.in(codec::status_in(stored));
    // Versions share their parts, so equal bytes nearly always spare the JSON.
    if (std::memcmp(value, kept, field.type->size) == 0) continue;
    if (json_of(*field.type, value) != json_of(*field.type, kept)) {
      return invalid(fmt::format("status.{}", field.name), set_by_the_server);
    }
  }
  return {};
}

// One that was read before the stored transition bears a time, and no later one.
bool may_be_stale(const Condition& written, const Condition& stored) {
  return written.last_transition_time != Timestamp{} &&
         written.last_transition_time <= stored.last_transition_time;
}

}  // namespace

Result<> check_status_is_writable(const Object& stored, const Object& written, Copies copies) {
  // Counters move without failing a precondition, so a copy of any age may come back.
  if (copies == Copies::OfEverything && has_counters(stored.kind())) return {};
  SLUICE_TRY(check_status_fields(stored, written, copies));
  for (const Condition& kept : conditions_of(stored)) {
    const Condition* wanted = find_condition(conditions_of(written), kept.type);
    if (wanted == nullptr || wanted->status == kept.status ||
        !keeps_condition(stored, written, kept) ||
        (copies == Copies::OfConditions && may_be_stale(*wanted, kept))) {
      continue;
    }
    return invalid("status.conditions",
                   fmt::format("{} follows from the state of {}, and cannot be written", kept.type,
                               to_string(stored.key())));
  }
  return {};
}

Result<> check_metadata_is_writable(const Object& stored, const codec::Json& metadata) {
  if (!stored.metadata().deletion_time && !metadata["deletionTimestamp"].text().empty()) {
    return invalid("metadata.deletionTimestamp", set_by_the_server);
  }
  const Text& owner = metadata["owner"].text();
  if (owner.empty() || owner == stored.metadata().owner) return {};
  return invalid("metadata.owner", set_by_the_server);
}

}  // namespace sluice::kube
