#pragma once

#include <string_view>

#include "engine/model/error.h"
#include "storage/codec/json/value.h"

namespace sluice::kube {

// A request body of the type application/vnd.kubernetes.protobuf as the JSON document that means
// the same: a Namespace, PriorityClass, Lease, Event of either group, or DeleteOptions. Unknown
// fields are skipped. Errors are Malformed.
Result<codec::Json> protobuf_to_json(std::string_view body);

}  // namespace sluice::kube
