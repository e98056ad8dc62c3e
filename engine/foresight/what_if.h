#pragma once

#include <vector>

#include "engine/foresight/rehearsal.h"

namespace sluice::foresight {

// Applies each file once the one before has come to rest. A refusal's `operation` counts the
// operations of all files.
Result<Consequences> rehearse_files(const Inquiry& inquiry, Rehearsal& rehearsal,
                                    const std::vector<Transaction>& files);

}  // namespace sluice::foresight
