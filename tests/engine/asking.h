#pragma once

#include "tests/engine/world.h"

// The engine's three questions, asked of a world and answered at once.
namespace sluice::test {

template <class T>
T answer_of(const Result<Deferred<T>>& deferred) {
  const Result<T> answer = deferred.and_then([](const Deferred<T>& rest) { return rest(); });
  EXPECT_TRUE(answer) << to_string(answer.error());
  return answer.value_or(T{});
}

inline Explanation explain(World& world, const Key& unit, Effort effort = thorough_effort) {
  return answer_of(world.engine().explain(unit, {world.now(), effort}));
}

inline Estimates estimate(World& world, const Key& queue, Effort effort = thorough_effort) {
  return answer_of(world.engine().estimate(queue, {world.now(), effort}));
}

inline Consequences what_if(World& world, const std::vector<Manifest>& files,
                            Effort effort = thorough_effort) {
  return answer_of(world.engine().what_if(applications_of(files), {world.now(), effort}));
}

}  // namespace sluice::test
