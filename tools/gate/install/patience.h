#pragma once

#include <chrono>
#include <thread>

#include "net/address/steady_now.h"

namespace sluice::gate::install {

// Repeats a step until it succeeds, or gives its error after two minutes. An API server takes a
// moment to see that a policy or an APIService has gone.
template <class Step>
auto patiently(const Step& step) {
  const Instant deadline = steady_now() + std::chrono::minutes(2);
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(250))) {
    auto result = step();
    if (result || steady_now() >= deadline) return result;
  }
}

}  // namespace sluice::gate::install
