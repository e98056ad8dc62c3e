#pragma once

#include <vector>

#include "engine/explain/scratch_engine.h"

namespace sluice::explain {

// Applies each file once the one before has come to rest. A refusal's `operation` counts the
// operations of all files.
Result<Consequences> apply_files(const Inquiry& inquiry, ScratchEngine& scratch,
                                 const std::vector<Transaction>& files);

}  // namespace sluice::explain
