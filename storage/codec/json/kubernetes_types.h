#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "storage/codec/json/misplaced_requests.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/value.h"

// Checks JSON against Kubernetes' own types, so that its Go clients can decode what passes. No
// field is required, null passes everywhere, and names are case-sensitive. Any thread may call it.
namespace sluice::codec {

struct FieldFault {
  std::string path;     // "spec.containers[0].command"
  std::string message;  // "must be a list, not the string \"x\"", "unknown field"
  Json value;
};

// Each list is in the order of the text, and ends after field_faults_max.
struct FieldFaults {
  std::vector<FieldFault> wrong_types;
  std::vector<FieldFault> unknown;
  std::vector<FieldFault> unknown_with_requests;  // Of those, see may_hold_requests().

  bool empty() const { return wrong_types.empty() && unknown.empty(); }
};
inline constexpr std::size_t field_faults_max = 100;

struct TypeCheckOptions {
  std::string_view path;  // Of the value in its document. It starts the path of each fault.
  // For YAML, whose plain scalars have no type: 1.10 may stand for "1.10", and yes for true.
  bool lenient_scalars = false;
  // Unknown fields stay in the result, unless encoding/json would take them for known ones.
  bool keep_unknown = false;
  bool keep_faults = false;  // Every faulty value stays, so only the spelling of scalars changes.
};

struct TypeCheck {
  FieldFaults faults;
  Json pruned;           // Without the faulty values, and with each scalar spelt as its type needs.
  bool changed = false;  // Whether `pruned` is written otherwise than the value.
};

// `type` is Pod, Job, CronJob or one that they hold, by its Go name: "PodTemplateSpec", "JobSpec",
// "ObjectMeta", "[]Container", "map[string]Quantity".
TypeCheck check_kubernetes_type(std::string_view type, const Json& value,
                                const TypeCheckOptions& options = {});

// A quantity that Go reads promptly. It takes minutes over 1e-999999999.
bool is_portable_quantity(std::string_view text);

// Refuses wrong types and unknown fields with requests always, and other unknown fields under
// Refuse. Under Warn, adds `unknown field "PATH"` to `warnings` for each, if that is not null.
Result<> judge_faults(const FieldFaults& faults, UnknownFields unknown_fields,
                      std::vector<std::string>* warnings);

// An Invalid whose field is the first path, and whose message goes on to name the other faults.
Error refusal_of(std::span<const FieldFault> faults);

}  // namespace sluice::codec
