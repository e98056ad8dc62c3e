#pragma once

#include <functional>

#include "engine/engine.h"
#include "storage/snapshot.h"

namespace sluice::service {

// Fills an empty engine with the objects at the snapshot's head. It blocks. Unavailable once
// `is_interrupted` says so.
Result<> load_engine(storage::Snapshot& snapshot, Engine& engine,
                     const std::function<bool()>& is_interrupted);

}  // namespace sluice::service
