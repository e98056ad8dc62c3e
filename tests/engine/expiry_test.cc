#include <algorithm>
#include <chrono>
#include <string>
#include <vector>

#include "tests/engine/world.h"

namespace sluice::test {
namespace {

class MassExpiry : public Scenario {
 protected:
  static constexpr int finished_count = 3000;

  // The unit "next" waits for the only core, which a worker's lease of two hours holds.
  MassExpiry() {
    configure({.keep_finished = 1h});
    given(cluster_queue("q").cpu(1));
    Transaction all;
    for (int i = 0; i < finished_count; ++i) {
      const std::string name = "done-" + std::to_string(i);
      all.operations.push_back(create(unit(name)));
      all.operations.emplace_back(unit_key(name), op::Finish{});
    }
    run(all);
    submit(unit("first").cpu(1).claimable({.max_attempts = 1}));
    run({unit_key("first"), op::Claim{"worker", 2h}});
    submit(unit("next").cpu(1));
  }

  // Among the changes of the engine's first few transactions.
  static bool admits_soon(Engine& engine, Now now) {
    for (int slices = 0; slices < 3; ++slices) {
      const std::vector<Change> changes = engine.advance(now);
      if (std::ranges::count(changes, Cause::Admitted, &Change::cause) > 0) return true;
    }
    return false;
  }
};

TEST_F(MassExpiry, ALeaseThatEndsLaterGoesFirst) {
  EXPECT_TRUE(admits_soon(engine(), {now().wall + 3h, now().steady + 3h}));
}

TEST_F(MassExpiry, AStartAdmitsBeforeItHasLookedAtEachFinishedUnit) {
  Engine started({});
  for (const auto& [key, object] : stored()) {
    if (key != unit_key("first")) started.put({.object = object});
  }
  started.skip_to(engine().head());
  const Now later{now().wall + 3h, now().steady + 3h};
  EXPECT_TRUE(admits_soon(started, later));
  while (started.next_deadline().value_or(Instant::max()) <= later.steady) started.advance(later);
  EXPECT_EQ(started.count(Kind::Unit), 1);
}

}  // namespace
}  // namespace sluice::test
