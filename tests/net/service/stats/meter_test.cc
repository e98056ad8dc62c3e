#include "net/service/stats/meter.h"

#include "tests/net/service/fixture.h"
#include "tests/support/disk/faulty_disk.h"

namespace sluice::test {
namespace {

class Metering : public ServiceTest {
 protected:
  Metering() { store_options.disk = disk.disk(); }

  const service::QueueTally& tally() const {
    return service->meter().queues().at({Kind::ClusterQueue, {}, "q"}).tallies.at("");
  }

  FaultyDisk disk;
};

TEST_F(Metering, ShowsAHungDiskAndNothingThatIsNotDurable) {
  executor.hold(Lane::Commit);
  run(submit(create(unit("a").cpu(1))));
  executor.pass(30s);
  EXPECT_EQ(service->load_stats().commit_age, 30s);
  EXPECT_GT(service->load_stats().backlog_bytes, 0);
  EXPECT_EQ(tally().admitted, 0);
  EXPECT_EQ(service->meter().objects(Kind::Unit), 0);

  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_EQ(service->load_stats().commit_age, 0s);
  EXPECT_EQ(tally().admitted, 1);
}

TEST_F(Metering, AWaitRunsFromTheLastReturnToTheQueue) {
  commit(create(unit("first").cpu(4)));
  commit(create(unit("second").cpu(4)));
  executor.pass(20s);
  commit(finish("first"));
  EXPECT_EQ(tally().wait_seconds.sum(), 20);

  for (int round = 0; round < 2; ++round) {
    executor.pass(100s);
    commit(create(unit("urgent").cpu(4).priority(9)));
    commit({unit_key("second"), op::Evict{}});
    commit({unit_key("second"), op::Release{}});
    executor.pass(7s);
    commit(erase("urgent"));
  }
  EXPECT_EQ(tally().admitted, 6);
  EXPECT_EQ(tally().wait_seconds.sum(), 20 + 7 + 7);
}

TEST_F(Metering, KnowsSinceWhenTheOldestUnitWaitsWhateverItsPlaceInLine) {
  const auto waited = [&]() -> std::optional<Duration> {
    const auto& all = service->meter().waits().by_local_queue();
    const auto oldest = all.empty() ? std::nullopt : all.at(local_queue_key("q")).oldest();
    if (!oldest) return std::nullopt;
    return std::chrono::floor<std::chrono::seconds>(executor.now().wall - *oldest);
  };
  commit(upsert(cluster_queue("q").cpu(4).strict()));
  commit(create(unit("running").cpu(4)));
  EXPECT_EQ(waited(), std::nullopt);
  commit(create(unit("late").cpu(4).with([](UnitSpec& spec) { spec.start = StartRule{100s}; })));
  EXPECT_EQ(waited(), std::nullopt);
  commit(create(unit("ahead").cpu(4).priority(5)));
  commit(create(unit("old").cpu(4)));
  commit(erase("ahead"));
  executor.pass(20s);
  commit(create(unit("urgent").cpu(4).priority(9)));
  executor.pass(5s);
  EXPECT_EQ(waited(), 25s);
  crash();
  start();
  EXPECT_EQ(waited(), 25s);

  commit({unit_key("old"), op::Suspend{}});
  EXPECT_EQ(waited(), 5s);
  commit(erase("urgent"));
  executor.pass(82s);
  EXPECT_EQ(waited(), 7s);
  commit(finish("running"));
  EXPECT_THAT(service->meter().waits().by_local_queue(), IsEmpty());
}

TEST_F(Metering, GoesOnAcrossARecovery) {
  commit(create(unit("a").cpu(1)));
  disk.fail_after(0);
  run(submit(create(unit("b").cpu(9))));
  disk.mend();
  executor.pass(5s);
  EXPECT_EQ(service->meter().failures(), 1);
  EXPECT_EQ(tally().admitted, 1);
  EXPECT_EQ(service->meter().objects(Kind::Unit), phase("b") ? 2 : 1);
}

TEST_F(Metering, AWatchThatIsNotReadLags) {
  Recorder slow;
  watch(slow, {});
  executor.run_until_idle();
  const Revision stopped_at = head();
  slow.room = 0;
  commit(many_units("u", 50));
  EXPECT_EQ(service->load_stats().watches_behind, 1);
  EXPECT_EQ(service->load_stats().watch_lag, number(head()) - number(stopped_at));

  slow.make_room();
  executor.run_until_idle();
  EXPECT_EQ(service->load_stats().watches, 1);
  EXPECT_EQ(service->load_stats().watch_lag, 0);
}

}  // namespace
}  // namespace sluice::test
