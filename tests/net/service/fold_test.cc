#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

// With a backlog whose admission writes more than the 32 MiB that may be unfolded.
class SlowFold : public ServiceTest {
 protected:
  static constexpr int backlog = 20'000;

  SlowFold() { memory.plan.limit = 2048 * limits::mib; }

  void SetUp() override {
    ServiceTest::SetUp();
    // An admission writes the whole status again.
    const Condition note{.type = "Note", .reason = "Long", .message = std::string(2000, 'x')};
    for (int batch = 0; batch < backlog / 1000; ++batch) {
      Transaction some = many_units(std::to_string(batch) + '-', 1000);
      commit(some);
      for (Operation& operation : some.operations)
        operation = {operation.key, op::SetCondition{note}};
      commit(some);
    }
    executor.pass(1s);
    executor.hold(Lane::Maintenance);
  }

  void make_room_for_all() { commit(upsert(cluster_queue("q").cpu(5 * backlog))); }

  void send_until_congested() {
    const std::string payload(limits::mib, 'x');
    while (!service->congested()) {
      commit(create(unit("large" + std::to_string(sent++)).with([&](UnitSpec& spec) {
        spec.payload = payload;
        spec.active = false;
      })));
    }
  }

  void let_one_step_end() {
    executor.hold(Lane::Maintenance, false);
    executor.turn();
    executor.hold(Lane::Maintenance);
    executor.run_until_idle();
  }

  int sent = 0;
};

TEST_F(SlowFold, ACascadeWaitsForItAndRequestsDoNot) {
  make_room_for_all();
  EXPECT_GT(books().pending_workloads, 0);
  EXPECT_FALSE(service->congested());

  executor.hold(Lane::Maintenance, false);
  executor.run_until_idle();
  EXPECT_EQ(books().admitted_workloads, backlog);
}

TEST_F(SlowFold, RequestsThatKeepItBehindDoNotStopACascade) {
  make_room_for_all();
  for (int steps = 0; steps < 10 && books().pending_workloads > 0; ++steps) {
    send_until_congested();
    let_one_step_end();
  }
  EXPECT_EQ(books().admitted_workloads, backlog);
}

}  // namespace
}  // namespace sluice::test
