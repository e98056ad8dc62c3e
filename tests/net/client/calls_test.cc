#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "tests/support/connected.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;

class Calls : public Connected {
 public:
  Calls() : Connected({"--listen", "127.0.0.1:0"}) {}
};

TEST(Connecting, AMissingServerGetsOneLineThatSaysWhatToDo) {
  const TemporaryDirectory directory;
  const Error error = client::Client::connect({.server = "unix:" + directory / "none"}).error();
  EXPECT_EQ(error.code, Code::Unavailable);
  EXPECT_THAT(error.message, HasSubstr("/none: start one with `sluice serve --data DIR`"));
}

TEST_F(Calls, AReceiptIsSmallUnlessObjectsAreAskedFor) {
  const api::OperationReceipt created = submit(unit("a").cpu(1));
  EXPECT_EQ(created.effect, Effect::Created);
  EXPECT_EQ(created.key, unit_key("a"));
  EXPECT_EQ(created.uid, stored("a")->metadata().uid);
  EXPECT_EQ(created.object, nullptr);

  const auto required = must(admin.call(api::Transact{{{{unit_key("a"), op::Require{}}}}, true}));
  EXPECT_TRUE(*required.results.at(0).object == *stored("a"));
  EXPECT_EQ(required.results.at(0).epoch, stored("a")->revision);
}

TEST_F(Calls, ARefusalNamesTheOperationAndTheFieldAndLeavesNoTrace) {
  const Error error = admin.transact({{create(unit("a")), create(unit("b").pods(-1))}}).error();
  EXPECT_EQ(error.operation, 1);
  EXPECT_EQ(error.field, "spec.podSets[0].count");
  EXPECT_EQ(error.subject, unit_key("b"));
  EXPECT_EQ(code_of(admin.get(unit_key("a"))), Code::NotFound);
}

TEST_F(Calls, ADryRunShowsItsChangesAndMakesNone) {
  const auto receipt = must(admin.transact({{create(unit("a").cpu(1))}, true}));
  EXPECT_EQ(receipt.changes.at(1).cause, Cause::Admitted);
  EXPECT_EQ(code_of(admin.get(unit_key("a"))), Code::NotFound);
}

TEST_F(Calls, TheServerDerivesRequestsFromTheTemplateWhateverTheClientSays) {
  submit(unit("a").cpu(1).with([](UnitSpec& spec) {
    spec.pod_sets.edit()[0].pod.json =
        R"({"spec":{"containers":[{"name":"c","resources":{"requests":{"cpu":"5"}}}]}})";
  }));
  EXPECT_EQ(phase("a"), Phase::Pending);
}

TEST_F(Calls, ReadsReachIntoThePast) {
  submit(unit("a").cpu(1));
  const Revision running = stored("a")->revision;
  perform("a", op::Finish{});
  EXPECT_EQ(phase_of(*must(admin.get(unit_key("a"), running))), Phase::Admitted);
  EXPECT_EQ(code_of(admin.get(unit_key("a"), Revision{1 << 30})), Code::Expired);

  const auto newest = must(admin.call(api::History{.key = unit_key("a"), .limit = 2}));
  EXPECT_TRUE(newest.more);
  EXPECT_EQ(newest.entries.at(1).change.cause, Cause::Finished);
  const auto oldest = must(admin.call(api::History{unit_key("a"), running}));
  EXPECT_EQ(oldest.entries.at(0).change.cause, Cause::Created);
  EXPECT_EQ(phase_of(*must(admin.get(unit_key("a"), newest.entries[1].time))), Phase::Finished);
}

TEST_F(Calls, ThousandsOfPipelinedCallsKeepTheirOrderOverTcp) {
  constexpr std::size_t count = 6000;  // More than the server reads at once.
  client::Client remote = connect_to(server.tcp_address());
  std::vector<Revision> revisions;
  for (std::size_t i = 0; i < count; ++i) {
    remote.send(
        api::Transact{{{create(unit(std::to_string(i)).cpu(9))}}},
        [&](const Result<api::Receipt>& reply) { revisions.push_back(must(reply).revision); });
  }
  poll_until(remote, [&] { return revisions.size() == count; });
  EXPECT_TRUE(std::ranges::is_sorted(revisions));
  EXPECT_EQ(must(remote.list({.kind = Kind::Unit})).objects.size(), count);

  const auto positions = must(remote.call(api::Positions{local_queue_key("q"), 10, 2}));
  ASSERT_EQ(positions.size(), 2);
  EXPECT_EQ(positions[1].unit->key().name, "11");
  EXPECT_EQ(positions[1].in_local_queue, 11);
}

TEST_F(Calls, AWaitEndsWithItsGoalItsTimeoutOrItsCancellation) {
  submit(unit("a").cpu(4));
  submit(unit("b").cpu(4));
  EXPECT_EQ(code_of(admin.call(api::Wait{unit_key("b"), Phase::Admitted, 1ms})), Code::Timeout);

  std::vector<std::optional<Code>> ends;
  const auto note = [&](const Result<ObjectPtr>& reply) { ends.push_back(code_of(reply)); };
  admin.cancel(admin.send(api::Wait{unit_key("b"), Phase::Admitted}, note));
  admin.send(api::Wait{unit_key("b"), Phase::Admitted}, note);
  perform("a", op::Finish{});
  poll_until(admin, [&] { return ends.size() == 2; });
  EXPECT_THAT(ends, ElementsAre(Code::Timeout, std::nullopt));
}

TEST_F(Calls, AnEventLeavesOutAnUnchangedSpecUnlessAskedOrNewToTheWatch) {
  submit(unit("a").cpu(1));
  std::vector<std::string> seen;
  const auto watch = [&](const std::string& name, api::Watch request) {
    const auto note = [&seen, name](std::span<const client::Event> events) {
      const ObjectPtr unit = must(events[0].object());
      seen.push_back(name + ":" + unit->spec_as<UnitSpec>().queue_name.str());
      EXPECT_EQ(phase_of(*unit), Phase::Finished);
    };
    request.after = stored("a")->revision;
    return admin.watch(std::move(request), {.on_events = note});
  };
  watch("brief", {.filter = {.kind = Kind::Unit}});
  watch("whole", {.filter = {.kind = Kind::Unit}, .whole_objects = true});
  watch("entered", {.filter = {.kind = Kind::Unit, .fields = {{Field::Phase, "finished"}}}});
  admin.cancel(watch("cancelled", {}));
  perform("a", op::Finish{});
  poll_until(admin, [&] { return seen.size() >= 3; });
  EXPECT_THAT(seen, testing::UnorderedElementsAre("brief:", "whole:q", "entered:q"));
}

TEST_F(Calls, ABackupIsMadeWhileTheServerRuns) {
  const Revision created = submit(unit("a")).revision;
  EXPECT_GE(must(admin.call(api::Backup{server.directory() / "backup"})).revision, created);
}

TEST_F(Calls, AStalledServerTimesOutAReadAndLeavesAWriteUnknown) {
  server.process().signal(SIGSTOP);
  const std::string stat = "/proc/" + std::to_string(server.process().pid()) + "/stat";
  poll_until(admin, [&] { return read_file(stat).find(") T ") != std::string::npos; });
  EXPECT_EQ(code_of(admin.call(api::GetStatus{}, 10ms)), Code::Timeout);
  EXPECT_EQ(code_of(admin.call(api::Transact{{{create(unit("a"))}}}, 10ms)), Code::OutcomeUnknown);
  EXPECT_EQ(code_of(client::Client::probe({server.address(), 10ms})), Code::Timeout);
  server.process().signal(SIGCONT);
  EXPECT_EQ(stored("a")->key(), unit_key("a"));
}

TEST_F(Calls, APollEndsForAWakeUpOrAnotherDescriptor) {
  const auto start = std::chrono::steady_clock::now();
  const std::jthread waker([this] { admin.wake(); });
  admin.poll(wait_limit);

  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  close(ends[1]);
  admin.poll(wait_limit, ends[0]);
  close(ends[0]);
  EXPECT_LT(std::chrono::steady_clock::now() - start, wait_limit);
}

}  // namespace
}  // namespace sluice::test
