#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

using Commits = ServiceTest;

TEST_F(Commits, NothingIsShownBeforeItIsDurable) {
  Recorder subscriber;
  watch(subscriber, {units()});
  executor.hold(Lane::Commit);

  const auto created = submit(create(unit("a").cpu(1)));
  const auto refused = submit(create(unit("a").cpu(1)));
  const auto read = get(unit_key("a"));
  const auto listed = list({units()});
  const auto admitted = wait("a", Phase::Admitted);
  const Answer<> settled;
  session->settle(settled);
  executor.run_until_idle();
  EXPECT_NE(session->peek({unit_key("a")}).value(), nullptr);
  EXPECT_FALSE(created.came() || refused.came() || read.came() || listed.came() ||
               admitted.came() || settled.came());
  EXPECT_THAT(subscriber.calls, IsEmpty());

  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_EQ(created.value().revision, subscriber.revisions.back());
  EXPECT_EQ(refused.code(), Code::AlreadyExists);
  EXPECT_TRUE(read.ok() && listed.ok() && admitted.ok() && settled.ok());
  EXPECT_THAT(subscriber.calls, ElementsAre("created a, updated a"));
}

TEST_F(Commits, ALoneRequestIsWrittenAtOnceAndThoseBehindItShareTheNextCommit) {
  const std::size_t before = executor.jobs_given(Lane::Commit);
  executor.hold(Lane::Commit);
  run(submit(create(unit("first"))));
  EXPECT_EQ(executor.jobs_given(Lane::Commit), before + 1);

  Answer<Receipt> last;
  for (const char* name : {"a", "b", "c"}) last = run(submit(create(unit(name))));
  executor.hold(Lane::Commit, false);
  EXPECT_TRUE(run(last).ok());
  EXPECT_EQ(executor.jobs_given(Lane::Commit), before + 2);
}

TEST_F(Commits, ADryRunShowsItsChangesAndWritesNothing) {
  const Revision before = head();
  const Receipt receipt = commit({.operations = {create(unit("a").cpu(1))}, .dry_run = true});
  EXPECT_EQ(phase_of(*receipt.changes.back().object), Phase::Admitted);
  EXPECT_EQ(head(), before);
  EXPECT_EQ(phase("a"), std::nullopt);
}

TEST_F(Commits, ALongCascadeGoesOnByItselfAndLetsRequestsIn) {
  commit(many_units("u", 3000));
  submit(upsert(cluster_queue("q").cpu(15'000)));
  executor.turn();
  const auto meanwhile = get(key_of(Kind::ClusterQueue, "q"));
  EXPECT_GT(run(meanwhile).value()->status_as<QueueStatus>().pending_workloads, 0);
  EXPECT_EQ(books().admitted_workloads, 3000);
}

TEST_F(Commits, ACascadeIsResumedAfterACrash) {
  commit(many_units("u", 3000));
  const auto raised = submit(upsert(cluster_queue("q").cpu(15'000)));
  while (!raised.came()) executor.turn();
  crash();
  start();
  EXPECT_EQ(books().admitted_workloads, 3000);
}

TEST_F(Commits, ABacklogAsksTheDoorsToPauseUntilItHasGone) {
  int reliefs = 0;
  const Session listener(*service, {.on_relief = [&] { ++reliefs; }});
  const std::string payload(limits::mib, 'x');
  executor.hold(Lane::Commit);
  std::size_t sent = 0;
  for (; !service->congested() && sent < 100; ++sent) {
    run(submit(create(
        unit("u" + std::to_string(sent)).with([&](UnitSpec& spec) { spec.payload = payload; }))));
  }
  EXPECT_EQ(sent, limits::commit_backlog_bytes_max / limits::mib);
  EXPECT_EQ(reliefs, 0);

  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_FALSE(service->congested());
  EXPECT_EQ(reliefs, 1);
}

TEST_F(Commits, ReadsBehindADiskThatHangsCountAsBacklog) {
  executor.hold(Lane::Commit);
  submit(create(unit("a")));
  for (int count = 0; count < 200 && !service->congested(); ++count) {
    for (int read = 0; read < 1000; ++read) session->settle([](const Result<>&) {});
    executor.turn();
  }
  EXPECT_TRUE(service->congested());
  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_FALSE(service->congested());
}

TEST_F(Commits, AnEndedSessionHearsNothingAndItsTransactionStillCommits) {
  const Answer<Receipt> answer;
  Session(*service, {}).submit({{create(unit("a"))}}, 0, answer);
  EXPECT_EQ(phase("a"), Phase::Admitted);
  EXPECT_FALSE(answer.came());
}

TEST_F(Commits, AClientThatReconnectsLearnsWhatWasAppliedEvenIfItIsStillBeingWritten) {
  const Uid client{1, 2};
  bool superseded = false;
  Session older(*service, {.client = client, .on_superseded = [&] { superseded = true; }});
  const Revision since = head();
  executor.hold(Lane::Commit);
  older.submit({{create(unit("a"))}}, 1, Answer<Receipt>());
  older.submit({{finish("missing")}}, 2, Answer<Receipt>());
  older.submit({{create(unit("b"))}}, 3, Answer<Receipt>());
  submit(create(unit("of-another-client")), 4);

  Session newer(*service, {.client = client});
  const Answer<std::vector<storage::ClientTransaction>> applied;
  newer.applied_since(since, applied);
  const Answer<Receipt> late;
  older.submit({{create(unit("late"))}}, 5, late);
  executor.hold(Lane::Commit, false);

  const auto found = run(applied).value();
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].sequence, 1U);
  EXPECT_EQ(found[1].sequence, 3U);
  EXPECT_EQ(found[1].results.at(0).object->key(), unit_key("b"));
  EXPECT_TRUE(superseded);
  EXPECT_EQ(late.code(), Code::Unavailable);
  EXPECT_EQ(phase("late"), std::nullopt);
}

TEST_F(Commits, AnIdleServiceDoesNothingUntilItsHistoryComesOfAge) {
  Recorder subscriber;
  subscriber.bookmarks = true;
  watch(subscriber, {.filter = units()});
  commit(create(unit("a").cpu(1)));
  executor.pass(1min);
  const auto jobs = [&] {
    return executor.jobs_given(Lane::Commit) + executor.jobs_given(Lane::Maintenance);
  };
  const std::size_t before = jobs();
  EXPECT_GT(executor.timer().value(), executor.now().steady + 23h);
  executor.pass(23h);
  EXPECT_EQ(jobs(), before);

  executor.pass(3h);
  EXPECT_EQ(service->health().floor, head());
  EXPECT_EQ(executor.timer(), std::nullopt);
}

using Shutdown = ServiceTest;

TEST_F(Shutdown, WaitsForWhatWasAcceptedAndRefusesTheRest) {
  Recorder subscriber;
  watch(subscriber, {units()});
  const Revision earlier = commit(create(unit("waiting").cpu(5))).revision;
  const auto waiting = wait("waiting", Phase::Admitted);
  executor.hold(Lane::Commit);
  executor.hold(Lane::Read);
  const auto being_written = run(submit(create(unit("a"))));
  const auto queued = submit(create(unit("b")));
  const auto reading = get(unit_key("waiting"), earlier);

  service->drain();
  const auto late = run(submit(create(unit("late"))));
  EXPECT_EQ(service->health().state, State::Draining);
  EXPECT_FALSE(stopped.came() || subscriber.ended);

  executor.hold(Lane::Commit, false);
  EXPECT_TRUE(run(being_written).ok() && queued.ok());
  EXPECT_EQ(late.code(), Code::Unavailable);
  EXPECT_EQ(waiting.code(), Code::Unavailable);
  EXPECT_FALSE(stopped.came()) << "a read is still under way";

  executor.hold(Lane::Read, false);
  EXPECT_TRUE(run(reading).ok() && stopped.ok());
  EXPECT_EQ(subscriber.calls.back(), "created b, updated b");
  EXPECT_EQ(subscriber.ended, Code::Unavailable);

  subscriber.watch.reset();
  crash();
  start();
  EXPECT_EQ(phase("b"), Phase::Admitted);
  EXPECT_EQ(phase("late"), std::nullopt);
}

TEST_F(Shutdown, MayComeBeforeTheStoreIsOpen) {
  crash();
  executor.hold(Lane::Commit);
  start();
  EXPECT_EQ(run(get(unit_key("a"))).message(), "the server is starting");
  service->drain();
  executor.hold(Lane::Commit, false);
  EXPECT_TRUE(run(stopped).ok());
}

}  // namespace
}  // namespace sluice::test
