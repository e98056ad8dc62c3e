#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/support/process.h"

// For conditions that nothing announces.
namespace sluice::test {

[[nodiscard]] inline bool eventually(const std::function<bool()>& holds) {
  const auto give_up = std::chrono::steady_clock::now() + wait_limit;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > give_up) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return true;
}

// For a test that cannot go on without it.
inline void eventually(const std::string& what, const std::function<bool()>& holds) {
  if (!eventually(holds)) throw std::runtime_error("never: " + what);
}

}  // namespace sluice::test
