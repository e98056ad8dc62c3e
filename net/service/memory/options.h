#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "net/service/memory/plan.h"

namespace sluice::service {

struct MemoryOptions {
  MemoryPlan plan;
  // Whether the process holds more than that many bytes even after giving back what is free. Called
  // on any thread.
  std::function<bool(std::size_t)> is_resident_above = [](std::size_t) { return false; };
  std::optional<std::size_t> cache_bytes;  // For large fields, in place of the plan's share.

  std::size_t large_field_cache() const { return cache_bytes.value_or(plan.large_field_cache()); }
};

}  // namespace sluice::service
