#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "net/service/service.h"
#include "tests/simulation/checkers/history.h"
#include "tests/simulation/simulator/wiring.h"
#include "tests/support/seeded_random.h"

namespace sluice::test {

using Counts = std::map<std::string, std::uint64_t, std::less<>>;  // How often each thing happened.
using Trace = std::function<void(std::string_view line)>;

// What all the parts of a simulation share.
struct Context {
  unsigned seed;
  SeededRandom rng;
  Wiring& wiring;
  Trace trace;  // May be empty.
  Counts counts;

  History history;
  Contents known;  // What clients believe: the store's objects, a little while ago.
  service::Service* service = nullptr;  // Null while no server runs.
  Tick clock = 0;

  Tick tick() { return ++clock; }
  bool is_ready() const { return service != nullptr && service->health().ready(); }

  void count(const std::string& what) {
    ++counts[what];
    if (trace) trace("+ " + what);
  }

  // One that the store has had; not always one that it still keeps.
  Revision recent_revision() {
    const std::uint64_t head = number(history.head());
    return Revision{head - std::min<std::uint64_t>(head, rng.below(60))};
  }
};

}  // namespace sluice::test
