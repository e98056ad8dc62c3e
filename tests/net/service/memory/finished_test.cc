#include "tests/net/service/memory/fixture.h"

namespace sluice::test {
namespace {

using FinishedOnDisk = OnDiskTest;

Operation after(std::string_view name, std::string_view dependency) {
  return create(unit(name).with([&](UnitSpec& spec) { spec.start.edit().after = {dependency}; }));
}

TEST_F(FinishedOnDisk, ItLeavesMemoryAndIsReadWhole) {
  const std::size_t empty = service->memory_stats().object_bytes;
  finish_on_disk("a");
  EXPECT_EQ(service->memory_stats().object_bytes, empty);
  for (const bool restarts : {false, true}) {
    if (restarts) restart();
    const std::uint64_t before = reads();
    const ObjectPtr found = run(get(unit_key("a"))).value();
    EXPECT_GT(reads(), before);
    EXPECT_EQ(payload_of(found), large('p'));
    EXPECT_EQ(result_in(found), large('r'));
    let_go();
  }
}

TEST_F(FinishedOnDisk, ItIsListedAmongTheOthers) {
  commit(create(unit("a").cpu(5)));
  finish_on_disk("b");
  commit(create(unit("c")));
  EXPECT_THAT(names(), ElementsAre("a", "b", "c"));
  EXPECT_THAT(names({.kind = Kind::Unit, .fields = {{Field::Phase, "finished"}}}),
              ElementsAre("b"));
  EXPECT_THAT(names({.kind = Kind::Unit, .fields = {{Field::Outcome, "succeeded"}}}),
              ElementsAre("b"));
  EXPECT_THAT(names({.kind = Kind::Unit, .fields = {{Field::Phase, "pending"}}}), ElementsAre("a"));
  EXPECT_THAT(names({.kind = Kind::Unit, .ns = "default", .fields = {{Field::Name, "b"}}}),
              ElementsAre("b"));

  Recorder recorder;
  watch(recorder, {.filter = units(), .snapshot = true});
  executor.run_until_idle();
  EXPECT_EQ(recorder.revisions.size(), 3U);
}

TEST_F(FinishedOnDisk, AListOfEveryKindStillShowsLiveCounters) {
  finish_on_disk("a");
  commit(create(unit("b")));
  const std::vector<ObjectPtr> all = run(list({})).value().objects;
  const auto queue = std::ranges::find(all, Kind::ClusterQueue, &Object::kind);
  EXPECT_EQ((*queue)->status_as<QueueStatus>().admitted_workloads, 1);
  EXPECT_EQ(std::ranges::count(all, Kind::Unit, &Object::kind), 2);
}

TEST_F(FinishedOnDisk, ItsNameStaysTakenUntilItIsDeleted) {
  finish_on_disk("a");
  restart();
  EXPECT_EQ(run(submit(create(unit("a")))).code(), Code::AlreadyExists);
  let_go();
  commit(erase("a"));
  EXPECT_EQ(phase("a"), std::nullopt);
  let_go();
  EXPECT_EQ(phase("a"), std::nullopt);
  commit(create(unit("a")));
  restart();
  EXPECT_EQ(phase("a"), Phase::Admitted);
}

TEST_F(FinishedOnDisk, ANewNameCostsNoRead) {
  finish_on_disk("a");
  restart();
  commit(many_units("new", 500));
  EXPECT_EQ(reads(), 0U);
}

TEST_F(FinishedOnDisk, AWaitForItIsAnsweredAndAWaitForItsDeletionToo) {
  finish_on_disk("a");
  EXPECT_EQ(result_in(run(wait("a", Phase::Finished)).value()), large('r'));
  const Answer<ObjectPtr> gone = run(wait("a", api::DeletionGoal{}));
  let_go();
  EXPECT_FALSE(gone.came());
  commit(erase("a"));
  EXPECT_EQ(payload_of(gone.value()), large('p'));
}

TEST_F(FinishedOnDisk, AnEditIsWatchedAndKeepsItsLargeFields) {
  finish_on_disk("a");
  Recorder recorder;
  recorder.on_event = [](const service::Event& event) {
    EXPECT_EQ(payload_of(event.change->object), large('p'));
    EXPECT_EQ(result_in(event.change->object), large('r'));
  };
  watch(recorder, {.filter = units()});
  commit(set_flag("a", Truth::True));
  let_go();
  commit(upsert(carrier("a").label("seen", "yes")));
  EXPECT_THAT(recorder.calls, ElementsAre("updated a", "updated a"));

  recorder.watch.reset();
  restart();
  const ObjectPtr found = run(get(unit_key("a"))).value();
  EXPECT_EQ(found->metadata().labels.size(), 1U);
  EXPECT_EQ(payload_of(found), large('p'));
  EXPECT_EQ(result_in(found), large('r'));
}

TEST_F(FinishedOnDisk, RequestsBehindAReadKeepTheirOrder) {
  finish_on_disk("a");
  executor.hold(Lane::Commit);
  const Answer<Receipt> deleted = submit(erase("a"));
  const Answer<Receipt> created = submit(create(unit("a").label("second", "yes")));
  const Answer<ObjectPtr> found = run(get(unit_key("a")));
  EXPECT_FALSE(found.came());

  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_TRUE(deleted.ok() && created.ok());
  EXPECT_EQ(found.value()->metadata().labels.size(), 1U);
}

TEST_F(FinishedOnDisk, ARetryBringsItBackForGood) {
  commit(create(carrier("a")));
  commit({unit_key("a"), op::Fail{"broken"}});
  let_go();
  commit({unit_key("a"), op::Retry{}});
  for (const bool folds : {false, true}) {
    if (folds) let_go();
    restart();
    EXPECT_EQ(books().admitted_workloads, 1);
    EXPECT_EQ(payload_of(run(get(unit_key("a"))).value()), large('p'));
  }
}

TEST_F(FinishedOnDisk, ItCanBeDependedOn) {
  finish_on_disk("good");
  commit(create(unit("bad")));
  commit({unit_key("bad"), op::Fail{"broken"}});
  restart();
  commit({{after("runs", "good"), after("fails", "bad")}});
  EXPECT_EQ(phase("runs"), Phase::Admitted);
  const ObjectPtr failed = run(get(unit_key("fails"))).value();
  EXPECT_THAT(find_true(conditions_of(*failed), condition::finished)->message.str(),
              HasSubstr("broken"));
}

TEST_F(FinishedOnDisk, AStartTellsTheDependentsThatACrashLeftWaiting) {
  constexpr int dependents = 900;
  commit(create(unit("first")));
  Transaction fan_out;
  for (int index = 0; index < dependents; ++index) {
    fan_out.operations.push_back(after("d" + std::to_string(index), "first"));
  }
  commit(fan_out);
  const Answer<Receipt> finished = submit(finish("first"));
  while (!finished.came()) executor.turn();
  crash();
  {
    const auto store = storage::Store::open(store_options).value();
    ASSERT_LT(number(store->head().revision) - number(finished.value().revision), 800U);
  }
  start();
  EXPECT_EQ(books().admitted_workloads, dependents);
}

TEST_F(FinishedOnDisk, EachExpiresAtItsOwnTimeAlsoAfterARestart) {
  commit(upsert(settings({.keep_finished = 1h})));
  finish_on_disk("early");
  executor.pass(30min);
  finish_on_disk("late");
  restart();
  executor.pass(29min);
  EXPECT_THAT(names(), ElementsAre("early", "late"));
  executor.pass(2min);
  EXPECT_THAT(names(), ElementsAre("late"));
  executor.pass(30min);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(FinishedOnDisk, AShorterRetentionExpiresSeveralPagesOfThem) {
  constexpr int count = 2500;
  commit(many_units("u", count));
  Transaction finishes;
  for (int index = 0; index < count; ++index) {
    finishes.operations.push_back(finish("u" + std::to_string(index)));
  }
  commit(finishes);
  executor.pass(10min);
  EXPECT_EQ(names().size(), count);
  commit(upsert(settings({.keep_finished = 1min})));
  let_go();
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(FinishedOnDisk, AFinalizerKeepsItPastItsTime) {
  commit(upsert(settings({.keep_finished = 1min})));
  commit(create(carrier("a").finalizer("example.com/keep")));
  commit(finish("a"));
  executor.pass(2min);
  Object kept = *run(get(unit_key("a"))).value();
  EXPECT_TRUE(kept.metadata().deletion_time);

  restart();
  kept.definition.edit().metadata.finalizers = {};
  commit({unit_key("a"), op::Update{kept.definition}});
  EXPECT_EQ(phase("a"), std::nullopt);
}

TEST_F(FinishedOnDisk, ItGoesWithItsNamespace) {
  commit(create(carrier("a").in_namespace("team")));
  commit({unit_key("a", "team"), op::Finish{}});
  finish_on_disk("b");
  commit({key_of(Kind::Namespace, "team"), op::Delete{}});
  let_go();
  EXPECT_THAT(names(), ElementsAre("b"));
  EXPECT_EQ(run(get(key_of(Kind::Namespace, "team"))).code(), Code::NotFound);
}

TEST_F(FinishedOnDisk, AShutdownAnswersTheRequestsThatWaitForItToBeRead) {
  finish_on_disk("a");
  executor.hold(Lane::Commit);
  const auto reading = get(unit_key("a"));
  const auto behind = run(submit(create(unit("b"))));
  ASSERT_FALSE(reading.came() || behind.came());

  service->drain();
  ASSERT_TRUE(run(reading).came() && behind.came());
  EXPECT_EQ(reading.code(), Code::Unavailable);
  EXPECT_EQ(behind.code(), Code::Unavailable);
  executor.hold(Lane::Commit, false);
  EXPECT_TRUE(run(stopped).ok());
}

}  // namespace
}  // namespace sluice::test
