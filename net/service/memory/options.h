#pragma once

#include <cstddef>
#include <functional>

#include "net/service/memory/plan.h"

namespace sluice::service {

struct MemoryOptions {
  MemoryPlan plan;
  // Whether the process holds more than that many bytes even after giving back what is free. Called
  // on any thread.
  std::function<bool(std::size_t)> is_resident_above = [](std::size_t) { return false; };
};

}  // namespace sluice::service
