#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

#include "engine/model/error.h"
#include "engine/model/foresight.h"

namespace sluice {

// The bounds of one forecast. Past them the answer is "unknown".
struct Effort {
  // Copied into the second engine, which is what holds up the first.
  std::size_t waiting_max = 0;  // The rest of each line is left out.
  std::size_t others_max = 0;   // Queues and the like, and units that run or back off.
  // For each search or play-forward. Counted, so that runs agree; one is about a microsecond.
  std::int64_t work_max = 0;
};

inline constexpr Effort quick_effort{2'000, 3'000, 9'000};
inline constexpr Effort thorough_effort{10'000, 20'000, 500'000};

struct Inquiry {
  Now now;
  Effort effort = thorough_effort;
  List<Text> namespaces;  // Units of any other are not named. Empty means all.
  Text caller;            // The owner of the units that a what-if creates.
};

// The rest of an answer. It shares nothing that changes with the engine, so any thread may call it,
// once.
template <class T>
using Deferred = std::function<Result<T>()>;

}  // namespace sluice
