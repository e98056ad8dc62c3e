#pragma once

#include <string_view>

#include "engine/model/error.h"
#include "engine/model/object.h"
#include "storage/codec/json/value.h"

// What admission reads of a pod template. Any thread may call these. Each thread remembers the last
// few templates, so one that repeats costs a comparison and shares its memory.
namespace sluice::codec {

// On a template that is served otherwise than it is stored, this holds the stored text.
inline constexpr std::string_view stored_template_annotation = "sluice/stored-template";

// Refuses as Invalid, with a path from the template's root: a quantity that is none or is negative,
// the resource `pods`, resource claims, bad labels and annotations, and a wrong type in any field
// that admission reads. Other faults only leave `checked` false, for check_templates().
Result<PodTemplate> derive_template(const Json& pod_template);

// A template of one container that asks for `requests`.
Json template_for(const Decimals& requests, const Placement* placement = nullptr);

// What the server does to a definition from a native client: a template with JSON text is derived
// afresh, and one without is written from its requests and placement. Other kinds than units pass
// untouched. Paths start at "spec".
Result<> complete_templates(Definition& definition);

}  // namespace sluice::codec
