#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include "engine/engine.h"
#include "net/service/memory/options.h"
#include "storage/store.h"

// Bringing a store's objects into an engine, within the memory that there is. It blocks, and gives
// up with Unavailable once `is_interrupted` holds.
namespace sluice::service {

struct LoadedObjects {
  std::unique_ptr<Engine> engine;
  std::size_t bytes = 0;  // As memory_of() counts.
};

// TooLarge, with the limit that they need, if the objects do not fit.
Result<LoadedObjects> load_engine(storage::Store& store, const EngineOptions& options,
                                  const MemoryOptions& memory,
                                  const std::function<bool()>& is_interrupted);

}  // namespace sluice::service
