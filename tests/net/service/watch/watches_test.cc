#include <deque>

#include "storage/offline/restore.h"
#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

class Watches : public ServiceTest {
 protected:
  // Starts again with so little history that `churn` soon passes it.
  void keep_little_history() {
    crash();
    store_options.retention.bytes_max = 64 * limits::kib;
    start();
  }
  // That many changes to the unit "a", a hundred to a commit.
  void churn(int changes) {
    for (int count = 1; count <= changes; ++count) {
      submit(set_flag("a", count % 2 == 0 ? Truth::False : Truth::True));
      if (count % 100 == 0) executor.run_until_idle();
    }
  }
};

TEST_F(Watches, ThePastLooksTheSameAsThePresent) {
  const Filter chosen{.labels = parse_label_selector("team=x").value()};
  const Revision before = head();
  Recorder live;
  watch(live, {chosen});
  const auto relabel = [&](const char* team) {
    const auto definition = unit("a").cpu(1).label("team", team);
    commit(upsert(definition));
  };
  for (const char* team : {"x", "y", "x"}) relabel(team);
  commit({{create(unit("unlabelled")), finish("a")}});
  commit(erase("a"));
  EXPECT_THAT(live.calls,
              ElementsAre("created a, updated a", "left a", "entered a", "updated a", "deleted a"));

  Recorder late;
  watch(late, {chosen, before});
  executor.run_until_idle();
  EXPECT_EQ(late.calls, live.calls);
  EXPECT_EQ(late.revisions, live.revisions);
}

TEST_F(Watches, EachKindOfFilterGetsItsOwnChangesOnly) {
  const struct {
    Filter filter;
    std::vector<std::string> calls;
  } cases[] = {
      {{.kind = Kind::Namespace}, {"created other"}},
      {{.kind = Kind::Unit, .ns = "other"}, {"created b, updated b"}},
      {{.ns = "default", .queue = "q"},
       {"created a, updated a", "updated a", "updated a, updated a"}},
      {{.queue = "elsewhere"}, {"created b, updated b"}},
      {{.fields = {{Field::Name, "b"}}}, {"created b, updated b"}},
      {{.kind = Kind::Unit, .fields = {{Field::Name, "a", true}}}, {"created b, updated b"}},
      {{.kind = Kind::Unit, .fields = {{Field::ClusterQueue, "q"}}},
       {"entered a", "updated a", "left a"}},
  };
  std::deque<Recorder> recorders;
  for (const auto& each : cases) watch(recorders.emplace_back(), {each.filter});
  commit(create(unit("a").cpu(1)));
  commit(create(unit("b").in_namespace("other").in("elsewhere")));
  commit({unit_key("a"), op::Evict{}});
  commit(upsert(cluster_queue("q").cpu(0)));
  commit({unit_key("a"), op::Release{}});
  for (std::size_t index = 0; index < recorders.size(); ++index) {
    EXPECT_EQ(recorders[index].calls, cases[index].calls) << "case " << index;
  }
}

TEST_F(Watches, ASnapshotIsOfOneRevisionAndTheChangesGoOnFromIt) {
  commit(many_units("u", 2500));
  Recorder subscriber;
  subscriber.room = 100;
  watch(subscriber, {.filter = units(), .snapshot = true});
  executor.run_until_idle();
  const Revision listed = head();
  EXPECT_LT(subscriber.revisions.size(), 200U);
  EXPECT_EQ(subscriber.watch->position(), std::nullopt);

  commit({{erase("u999"), create(unit("z"))}});
  subscriber.make_room();
  executor.run_until_idle();
  EXPECT_EQ(subscriber.started, listed);
  EXPECT_EQ(subscriber.revisions.size(), 2500U + 3);
  EXPECT_EQ(subscriber.calls.back(), "deleted u999, created z, updated z");
}

TEST_F(Watches, AllSubscribersShareOneEncoding) {
  std::deque<Recorder> recorders(3);
  int encoded = 0;
  for (Recorder& recorder : recorders) {
    recorder.on_event = [&](const service::Event& event) {
      const std::string revision = std::to_string(number(event.change->revision()));
      std::string& cached = event.cached(service::Encoding::Json);
      if (cached.empty()) {
        cached = revision;
        ++encoded;
      }
      EXPECT_EQ(cached, revision);
      EXPECT_FALSE(event.record.empty());
    };
    watch(recorder, {units()});
  }
  commit(create(unit("a")));
  commit(finish("a"));
  EXPECT_EQ(encoded, 3);
}

TEST_F(Watches, ASinkMayEndAnyWatchWhileItIsCalled) {
  Recorder first;
  Recorder second;
  first.on_event = [&](const service::Event&) {
    first.watch.reset();
    second.watch.reset();
  };
  watch(first, {units()});
  watch(second, {units()});
  commit(create(unit("a")));
  commit(finish("a"));
  EXPECT_EQ(first.calls.size(), 1U);
  EXPECT_THAT(second.calls, IsEmpty());
}

TEST_F(Watches, ASinkThatFillsAnywhereInALargeCommitGetsEachTransactionWholeAndOnce) {
  constexpr std::size_t transactions = 70;
  std::deque<Recorder> recorders(2 * transactions);
  for (std::size_t index = 0; index < recorders.size(); ++index) {
    watch(recorders[index], {units()});
    recorders[index].room = index;
  }
  std::vector<std::string> expected;
  for (std::size_t count = 0; count < transactions; ++count) {
    const std::string prefix = "u" + std::to_string(count) + "-";
    submit(many_units(prefix, 1));
    expected.push_back("created " + prefix + "0, updated " + prefix + "0");
  }
  executor.run_until_idle();
  for (std::size_t index = 0; index < recorders.size(); ++index) {
    EXPECT_EQ(recorders[index].calls.size(), (index + 1) / 2) << "room for " << index;
    recorders[index].make_room();
  }
  executor.run_until_idle();
  for (const Recorder& recorder : recorders) EXPECT_EQ(recorder.calls, expected);
}

TEST_F(Watches, OneThatFellBehindCatchesUpWithAHeadThatKeepsMoving) {
  commit(create(unit("a")));
  Recorder slow;
  slow.room = 10;
  watch(slow, {});
  churn(40'000);  // More than is kept in memory.
  EXPECT_LT(slow.revisions.size(), 20U);

  for (int count = 0; count < 2000; ++count) {
    slow.make_room(1000);
    submit(set_flag("a", count % 2 == 0 ? Truth::True : Truth::False));
    executor.turn();
  }
  EXPECT_TRUE(slow.has_all_up_to(head()));
  EXPECT_GT(executor.jobs_given(Lane::Read), 0U);
}

TEST_F(Watches, ManyThatFellBehindTogetherGainOnAFastHead) {
  std::deque<Recorder> crowd(200);
  for (Recorder& recorder : crowd) {
    watch(recorder, {});
    recorder.room = 0;
  }
  commit(many_units("early", 100));
  for (Recorder& recorder : crowd) recorder.make_room();
  for (int turn = 0; turn < 5; ++turn) {
    submit(many_units("u" + std::to_string(turn) + "-", 100));
    executor.turn();
  }
  for (const Recorder& recorder : crowd) ASSERT_TRUE(recorder.has_all_up_to(head()));
}

TEST_F(Watches, ASlowSubscriberDelaysNobodyAndIsToldWhenItsPlaceIsGone) {
  keep_little_history();
  commit(create(unit("a")));
  std::deque<Recorder> others(300);
  for (std::size_t index = 0; index < others.size(); ++index) {
    watch(others[index], {{.queue = index < 2 ? "q" : "q" + std::to_string(index)}});
  }
  Recorder slow;
  slow.room = 50;
  watch(slow, {});
  std::vector<std::weak_ptr<const Object>> versions;
  others[0].on_event = [&](const auto& event) { versions.push_back(event.change->object); };
  churn(100'000);
  EXPECT_GT(std::ranges::count_if(versions, &std::weak_ptr<const Object>::expired), 50'000)
      << "what the slow one has not read is kept in memory";
  EXPECT_EQ(others[0].revisions.size(), 100'000U);
  EXPECT_EQ(others[1].revisions, others[0].revisions);
  EXPECT_THAT(others[2].calls, IsEmpty());

  slow.make_room();
  executor.run_until_idle();
  EXPECT_TRUE(slow.has_all_up_to(Revision{number(*slow.started) + 50}));
  EXPECT_EQ(slow.ended, Code::Expired);
  Recorder resumed;
  watch(resumed, {{}, slow.revisions.back()});
  executor.run_until_idle();
  EXPECT_EQ(resumed.ended, Code::Expired);
}

TEST_F(Watches, ResumingAtTheEdgeOfHistoryGivesTheDeletionOrExpires) {
  const Revision seen = commit(create(unit("a"))).revision;
  const Revision deleted = commit(erase("a")).revision;
  executor.pass(23h);
  commit(create(unit("a")));
  executor.pass(3h);
  ASSERT_GE(service->health().floor, deleted);

  Recorder too_old;
  Recorder at_the_floor;
  Recorder from_the_future;
  watch(too_old, {units(), seen});
  watch(at_the_floor, {units(), service->health().floor});
  watch(from_the_future, {units(), next(head())});
  executor.run_until_idle();
  EXPECT_EQ(too_old.ended, Code::Expired);
  EXPECT_THAT(too_old.calls, IsEmpty());
  EXPECT_THAT(at_the_floor.calls, ElementsAre("created a, updated a"));
  EXPECT_EQ(from_the_future.ended, Code::Expired);
}

TEST_F(Watches, AfterARestoreNothingFromTheLostRangeIsTakenForCurrent) {
  commit(create(unit("a")));
  churn(100);
  const Answer<api::BackupReceipt> backup;
  session->call(api::Backup{directory / "backup"}, backup);
  ASSERT_TRUE(run(backup).ok());
  churn(50);

  std::vector<Revision> lost;
  for (const char* name : {"restored", "restored-again"}) {
    lost.push_back(run(get(unit_key("a"))).value()->revision);
    crash();
    executor.stall(1s);
    store_options.directory = directory / name;
    ASSERT_TRUE(
        storage::restore({directory / "backup", store_options.directory}, executor.now().wall));
    start();
    churn(60);

    for (const Revision seen : lost) {
      Recorder subscriber;
      watch(subscriber, {units(), seen});
      EXPECT_EQ(run(submit({unit_key("a"), op::Finish{}, {.revision = seen}})).code(),
                Code::Conflict);
      EXPECT_EQ(subscriber.ended, Code::Expired);
    }
  }
}

TEST_F(Watches, TheHeadSurvivesTheTrimmingOfAllHistory) {
  commit(many_units("u", 3));
  commit({{erase("u0"), erase("u1"), erase("u2")}});
  executor.pass(26h);
  const Revision last = head();
  ASSERT_EQ(service->health().floor, last);
  crash();
  start();
  EXPECT_EQ(commit(create(unit("a"))).results.at(0).object->revision, next(last));
}

TEST_F(Watches, ABookmarkComesAfterTheEventsThatItCoversAndOnlyWhileTheHeadMoves) {
  Recorder quiet;
  Recorder blocked;
  blocked.room = 0;
  quiet.bookmarks = true;
  watch(quiet, {.filter = {.kind = Kind::Lease}});
  blocked.bookmarks = true;
  watch(blocked, {.filter = units()});
  commit(create(unit("a").cpu(1)));
  commit(create(flavor("unwatched")));
  executor.pass(1h);
  EXPECT_THAT(quiet.calls, ElementsAre("bookmark"));
  EXPECT_EQ(quiet.bookmark, head());
  EXPECT_THAT(blocked.calls, IsEmpty());

  blocked.make_room();
  executor.pass(1h);
  EXPECT_THAT(blocked.calls, ElementsAre("created a, updated a", "bookmark"));
  EXPECT_EQ(blocked.bookmark, head());
}

}  // namespace
}  // namespace sluice::test
