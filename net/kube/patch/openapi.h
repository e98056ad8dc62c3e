#pragma once

#include "storage/codec/description.h"
#include "storage/codec/json/objects.h"

namespace sluice::kube {

// The OpenAPI v3 schema of a kind, with its x-kubernetes-group-version-kind. It refers to no other.
codec::Json openapi_schema(Kind kind, codec::JsonForm form = {});

codec::Json openapi_schema(const codec::Description& type);

}  // namespace sluice::kube
