#include <gmock/gmock.h>

#include <array>
#include <fstream>

#include "tests/stress/scale.h"
#include "tests/stress/submitters.h"
#include "tests/support/clean_stop.h"
#include "tests/support/footprint.h"
#include "tests/support/peer.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

// A server whose clocks can be set. The parameter is the size of a jump, in days.
class ShiftedClock : public testing::TestWithParam<int> {
 public:
  void SetUp() override {
    if (sanitized) GTEST_SKIP() << "it needs a preloaded library";
  }
  void TearDown() override {
    if (server) stop_and_verify(*server);
  }

  void start(Arguments flags) {
    server.emplace(std::move(flags),
                   Arguments{"env", "LD_PRELOAD=" SHIFTED_CLOCK_LIBRARY, "CLOCK_SHIFTS=" + shifts});
  }

  void shift_by(std::chrono::seconds wall, std::chrono::seconds monotonic = {}) const {
    const std::array<std::time_t, 2> both{wall.count(), monotonic.count()};
    std::ofstream(shifts, std::ios::in | std::ios::binary)
        .write(reinterpret_cast<const char*>(both.data()), sizeof both);
  }

  // Also shows that the server has seen it.
  void jump(client::Client& client) const {
    const std::chrono::days offset(GetParam());
    shift_by(offset);
    const Box<Definition> label = flavor("label");
    must(client.perform(create(label)));
    const Timestamp time = must(client.get(label->key))->metadata().creation_time;
    EXPECT_LT(abs(time - std::chrono::system_clock::now() - offset), 1h);
  }

  TemporaryDirectory directory;
  std::string shifts = directory.write("shifts", std::string(2 * sizeof(std::time_t), 0));
  std::optional<Server> server;
};

INSTANTIATE_TEST_SUITE_P(Days, ShiftedClock, testing::Values(400, -400));

TEST_P(ShiftedClock, AJumpNeitherFiresNorDelaysADeadlineAndChangesNoOrder) {
  start({"--keep-finished", "1h"});
  client::Client client = connect_to(server->address());
  const auto submit = [&](const UnitBuilder& unit) { must(client.perform(create(unit))); };
  const auto phase = [&](const char* name) { return phase_of(*must(client.get(unit_key(name)))); };
  const auto limited_to = [](std::int32_t seconds) {
    return [=](UnitSpec& spec) { spec.maximum_execution_time_seconds = seconds; };
  };
  must(client.transact(working_queue(cluster_queue("q").cpu(1))));
  submit(unit("done"));
  must(client.perform({unit_key("done"), op::Finish{}}));
  submit(unit("long").cpu(1).with(limited_to(3600)));
  submit(unit("earlier").cpu(1));
  submit(unit("kept").claimable());
  const api::Receipt kept = must(client.call(api::ClaimNext{unit_key("kept"), {"me", 1h}}));
  submit(unit("dropped").claimable());
  must(client.call(api::ClaimNext{unit_key("dropped"), {"gone", 500ms}}));

  jump(client);
  submit(unit("later").cpu(1));
  poll_until(client,
             [&] { return !must(client.get(unit_key("dropped")))->status_as<UnitStatus>().claim; });
  EXPECT_TRUE(client.call(api::Renew{unit_key("kept"), kept.results.at(0).epoch}));
  EXPECT_EQ(phase("done"), Phase::Finished);
  EXPECT_EQ(phase("long"), Phase::Admitted);
  must(client.perform({unit_key("long"), op::Finish{}}));
  EXPECT_EQ(phase("earlier"), Phase::Admitted);
  EXPECT_EQ(phase("later"), Phase::Pending);
}

TEST_P(ShiftedClock, AUnitThatFinishesAfterAJumpIsKeptForItsTimeAndNoLonger) {
  start({"--keep-finished", "10ms"});
  client::Client client = connect_to(server->address());
  must(client.perform(create(unit("a"))));
  jump(client);
  must(client.perform({unit_key("a"), op::Finish{}}));
  EXPECT_TRUE(client.call(api::Wait{unit_key("a"), api::DeletionGoal{}, wait_limit}));
}

TEST_P(ShiftedClock, JumpsUnderLoadLoseNothingAndNeitherDoesARestartAfterThem) {
  start({});
  Submitter submitter(*server);
  const std::size_t jumps = sized(3, 101);
  for (std::size_t count = 1; count <= jumps; ++count) {
    submitter.go_on_for(100);
    shift_by(std::chrono::days(count % 2 == 0 ? 0 : GetParam()));
  }
  submitter.finish();
  EXPECT_THAT(submitter.failures, testing::IsEmpty());
  EXPECT_TRUE(server->stop().ok());
  server->start();
  EXPECT_THAT(stored_units(*server), testing::ContainerEq(submitter.expected.units()));
  print_figure(jumps, " jumps of ", GetParam(), " days and back");
}

using TimePassing = ShiftedClock;

TEST_F(TimePassing, AConnectionWithNoHelloIsClosedAndAnIdleOneIsNot) {
  start({});
  const Peer silent(server->address());
  Peer idle(server->address());
  idle.greet();
  shift_by(31s, 31s);
  idle.send(frame(2, api::GetStatus{}));  // Wakes the server, which is sleeping in real time.
  idle.next<api::ServerStatus>(2);
  EXPECT_EQ(silent.receive(), "");
  idle.send(frame(3, api::GetStatus{}));
  idle.next<api::ServerStatus>(3);
}

}  // namespace
}  // namespace sluice::test
