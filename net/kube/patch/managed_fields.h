#pragma once

#include <string>

#include "engine/model/object.h"
#include "storage/codec/json/objects.h"

// `metadata.managedFields`: the ownership of fields as Kubernetes clients see it.
namespace sluice::kube {

// The list as JSON, with inferred owners too. Empty if nobody owns anything.
std::string managed_fields_of(const Object& object, codec::JsonForm form);

// Gives the metadata and the spec of `object` the owners that `entries` name. A field that they
// leave out goes back to its inferred owner, and an empty list changes nothing.
void take_managed_fields(Object& object, const codec::Json& entries, codec::JsonForm form);

}  // namespace sluice::kube
