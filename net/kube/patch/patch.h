#pragma once

#include "engine/model/error.h"
#include "storage/codec/json/value.h"

// The patch formats that know nothing of ownership. Each returns the patched document. A patch that
// is not of its format is Malformed; one that does not fit the document is Invalid.
namespace sluice::kube {

// RFC 7386. The patch must be an object.
Result<codec::Json> merge_patch(codec::Json document, const codec::Json& patch);

// A merge patch in which finalizers and owner references merge by element, with Kubernetes'
// directives. That is all that sets the two apart on the built-in kinds that sluice has.
Result<codec::Json> strategic_patch(codec::Json document, const codec::Json& patch);

// RFC 6902. TooLarge if it copies or shifts more than a request can hold.
Result<codec::Json> json_patch(codec::Json document, const codec::Json& patch);

}  // namespace sluice::kube
