#pragma once

#include "engine/model/error.h"
#include "storage/codec/json/value.h"
#include "tools/manifests/kind_table.h"

namespace sluice::gate {

// What the webhook does to a job or a pod that is being created: a JSON Patch (RFC 6902) that holds
// it, and removes the annotations that only the gate may write. The list is empty for an object
// without the queue label, and for a part of another job. Invalid, with the field, if the object
// could never be queued.
Result<codec::Json> hold_patch(const manifests::KindTable& kinds, const manifests::KindRow& kind,
                               const codec::Json& object);

}  // namespace sluice::gate
