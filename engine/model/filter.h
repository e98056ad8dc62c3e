#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/error.h"
#include "engine/model/object.h"

namespace sluice {

enum class Field : std::uint8_t {
  Name,          // metadata.name
  Namespace,     // metadata.namespace
  QueueName,     // spec.queueName
  ClusterQueue,  // status.admission.clusterQueue
  Phase,         // status.phase; a unit's is spelt as to_string(Phase) does.
  InvolvedName,  // involvedObject.name, and so on.
  InvolvedNamespace,
  InvolvedKind,
  InvolvedUid,
  InvolvedApiVersion,
  EventReason,  // reason
  EventType,    // type
  InvolvedResourceVersion,
  InvolvedFieldPath,
  EventReporter,  // reportingComponent
  Outcome,        // status.outcome, as outcome_of() spells it.
  Owner,          // metadata.owner
};

struct FieldRequirement {
  Field field = Field::Name;
  Text value;
  bool negated = false;

  bool operator==(const FieldRequirement&) const = default;
};

// Which objects a list or a watch is about. Every part must hold; an empty part holds for all.
struct Filter {
  std::optional<Kind> kind;
  Text ns;
  Text queue;  // Units of the local queue of that name.
  LabelSelector labels;
  List<FieldRequirement> fields;

  bool operator==(const Filter&) const = default;
};

bool matches(const Filter& filter, const Object& object);

// Kubernetes' syntax for each. Errors are Malformed.
Result<LabelSelector> parse_label_selector(std::string_view text);
// With `events_group`, the fields of an Event have their names of events.k8s.io.
Result<List<FieldRequirement>> parse_field_selector(Kind kind, std::string_view text,
                                                    bool events_group = false);

}  // namespace sluice
