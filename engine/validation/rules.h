#pragma once

#include <cstddef>

#include "engine/validation/inspector.h"

// The rules behind validation.h, by the file that has them. `at` inspects the value that is given.
namespace sluice::validation {

inline constexpr std::size_t name_bytes_max = 253;
// Of tolerations, a flavor's labels and taints, and the checks that a client gives a unit.
inline constexpr std::size_t short_list_max = 8;
// The engine gives a unit all of its queue's checks.
inline constexpr std::size_t queue_checks_max = 64;

inline constexpr const char* of_another_kind = "must be of the object's kind";

// rules_kinds.cc
void inspect_any_spec(const Inspector& root, const Definition& definition);
void inspect_any_status(const Inspector& at, const Object& object);
void inspect_fixed_fields(const Inspector& root, const Object& before, const Object& after);

// rules_metadata.cc
void inspect_metadata(const Inspector& at, const Key& key, const Metadata& metadata);
void inspect_metadata_update(const Inspector& at, const Object& before, const Object& after);
void inspect_labels(const Inspector& at, const Labels& labels);
void inspect_annotations(const Inspector& at, const Labels& annotations);
void inspect_managers(const Inspector& at, const List<FieldManager>& managers);

// rules_condition.cc
void inspect_conditions(const Inspector& at, const Conditions& conditions);
void inspect_conditions_update(const Inspector& at, const Object& before, const Object& after);
// Whether the engine writes conditions of that type on that kind.
bool is_engine_condition(Kind kind, const Condition& condition);

// rules_placement.cc
void inspect_tolerations(const Inspector& at, const List<Toleration>& tolerations);
void inspect_placement(const Inspector& at, const Placement& placement);
void inspect_selector(const Inspector& at, const LabelSelector& selector);
void inspect_spec(const Inspector& at, const FlavorSpec& spec);

// rules_unit.cc
void inspect_spec(const Inspector& at, const UnitSpec& spec);
void inspect_status(const Inspector& at, const UnitSpec& spec, const UnitStatus& status);

// rules_unit_update.cc
void inspect_unit_update(const Inspector& root, const Object& before, const Object& after);

// rules_queue.cc
void inspect_spec(const Inspector& at, const ClusterQueueSpec& spec);
void inspect_spec(const Inspector& at, const LocalQueueSpec& spec);
void inspect_spec(const Inspector& at, const CohortSpec& spec);
void inspect_spec(const Inspector& at, const CheckSpec& spec);
void inspect_status(const Inspector& at, const QueueStatus& status);
void inspect_share(const Inspector& at, const Box<FairSharingStatus>& share);

// rules_settings.cc
void inspect_spec(const Inspector& at, const Settings& settings);

}  // namespace sluice::validation
