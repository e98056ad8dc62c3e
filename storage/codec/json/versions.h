#pragma once

#include <string_view>

#include "engine/model/key.h"
#include "storage/codec/json/value.h"

// Between Kueue's v1beta2, which is the form of objects.h, and its older version.
namespace sluice::codec {

inline constexpr std::string_view v1beta1 = "kueue.x-k8s.io/v1beta1";

// From v1beta1 or v1alpha1. Other documents pass untouched. It needs the `kind`.
void upgrade_kueue_version(Json& document);

// To v1beta1, from a document of one of Kueue's kinds as write_object() gives it. Upgrading the
// result gives an equal object.
void downgrade_kueue_version(Json& document);

// The same for the OpenAPI schema of the kind.
void downgrade_schema(Kind kind, Json& schema);

// Prepares a downgraded document for a merge patch. A cluster queue's `admissionChecks` are shown
// as its `admissionChecksStrategy`, which a patch of the first must therefore replace.
void prepare_for_patch(Json& document, const Json& patch);

}  // namespace sluice::codec
