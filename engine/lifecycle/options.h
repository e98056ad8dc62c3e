#pragma once

#include <cstddef>
#include <limits>

#include "engine/model/key.h"
#include "engine/model/limits.h"

namespace sluice {

struct EngineOptions {
  Uid store_id;  // Seeds the uids and generated names, which are thus a function of the state.
  std::size_t objects_max = std::numeric_limits<std::size_t>::max();  // Refuses creations only.
  std::size_t cascade_changes_max = limits::cascade_changes_max;
};

}  // namespace sluice
