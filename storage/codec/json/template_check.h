#pragma once

#include <optional>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "storage/codec/json/objects.h"

// Holds pod templates to Kubernetes' PodTemplateSpec, since one that a typed Go client cannot
// decode fails its whole list or watch. Release 0.1.0 stored any. Any thread may call these.
namespace sluice::codec {

// Refuses wrong types in a unit's derived templates, and treats unknown fields as judge_faults()
// does, dropping those that pass. A template that the stored unit has already stays as it is
// stored, whatever its faults. Other kinds pass untouched. Paths start at "spec".
Result<> check_templates(Definition& definition, const ReadOptions& options);

// A copy to serve in the place of a unit that Go could not decode, or else nothing. Its templates
// lack the faulty values, and have the stored text in stored_template_annotation.
std::optional<Object> with_decodable_templates(const Object& object);

}  // namespace sluice::codec
