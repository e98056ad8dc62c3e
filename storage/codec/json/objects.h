#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "storage/codec/json/value.h"

// Objects in the form of the Kubernetes API, which docs/objects.md describes. Any thread may call
// these.
namespace sluice::codec {

struct JsonForm {
  // With the engine's internal fields and with times in microseconds, so that reading it back gives
  // an equal object. For export and import.
  bool complete = false;
  // An Event as events.k8s.io/v1 has it, not as v1 does. Other kinds ignore it.
  bool events_group = false;
};

std::string_view api_version_of(Kind kind, JsonForm form = {});

// The writers append one line of JSON without a newline. `managed_fields` is JSON, or empty.
void write_object(std::string& out, const Object& object, JsonForm form = {},
                  std::string_view managed_fields = {});
// As PartialObjectMetadata.
void write_partial_object(std::string& out, const Object& object,
                          std::string_view managed_fields = {});
Json to_json(const Object& object, JsonForm form = {});

enum class UnknownFields : std::uint8_t { Refuse, Warn, Ignore };

struct ReadOptions {
  // If set, the document may omit `kind` and `apiVersion`, and must not name others. If not, those
  // two decide, also between the groups of Events.
  std::optional<Kind> kind;
  JsonForm form;
  UnknownFields unknown_fields = UnknownFields::Refuse;
  std::vector<std::string>* warnings = nullptr;  // Gets `unknown field "spec.x"` under Warn.
  bool skip_status = false;                      // The status is left empty, unread.
  // For files that people write: 1.10 may stand for "1.10", "3" for 3, and "yes" for true.
  bool lenient_scalars = false;
  // Gives the unit that the document is to replace, or null, so that its templates pass as they
  // are. It is asked, by the document's key, only if that has a uid or a template with faults.
  std::function<ObjectPtr(const Key&)> find_stored;
};

// The object as the document has it, with defaults for what is absent or null and with its pod
// templates derived and, except in the complete form, checked. `revision` is the resourceVersion,
// if any. Name and namespace may be empty; the namespace of a kind that has none is dropped. The
// rules of validation.h are not checked.
//
// Errors name the field. Malformed: an unknown kind or field, a value of the wrong JSON type.
// Invalid: a value that is not allowed or is missing, a field of a feature that sluice lacks.
Result<Object> read_object(const Json& document, const ReadOptions& options = {});

// The kind that a document names. The error lists those that there are.
Result<Kind> kind_of(const Json& document);

// Whether a document says that its unit or queue is stopped, or that it is not.
inline bool states_suspension(const Json& document) {
  return !document["spec"]["stopPolicy"].text().empty() || !document["spec"]["active"].is_null();
}

// Adds to a document the stored values of sluice's own spec fields that it omits, since clients
// built on Kueue's types drop them. An explicit null or false stays.
void keep_omitted_fields(Json& document, const Object& stored);

// Gives an object that has been through the ordinary JSON form what that form cannot carry: the
// engine's internal fields, field managers, and the fractions of times that are otherwise the same.
void restore_hidden_fields(Object& object, const Object& stored);

// From a Settings object, or from a document that is its spec alone. An empty document gives the
// defaults. Unknown fields are refused.
Result<Settings> read_settings(const Json& document);

}  // namespace sluice::codec
