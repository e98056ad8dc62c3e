#pragma once

#include <string_view>

#include "engine/model/error.h"
#include "storage/codec/json/value.h"
#include "tools/manifests/kind_table.h"

namespace sluice::gate::webhook {

// The answer to an AdmissionReview: a patch that holds the job, or why it could never be queued.
// Malformed if the text is no such request.
Result<codec::Json> review(const manifests::KindTable& kinds, std::string_view text);

}  // namespace sluice::gate::webhook
