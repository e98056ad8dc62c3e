#include "tests/net/service/memory/fixture.h"

namespace sluice::test {
namespace {

class LargeFields : public OnDiskTest {
 protected:
  ObjectPtr claim_next() {
    const Answer<Receipt> answer;
    session->claim({local_queue_key("q"), {"worker", 1h}, 1s}, 0, answer);
    return run(answer).value().results.at(0).object;
  }
};

TEST_F(LargeFields, TheyCountNothingTowardTheLimit) {
  const std::size_t before = service->memory_stats().object_bytes;
  commit(create(carrier("a")));
  EXPECT_LT(service->memory_stats().object_bytes - before, large('p').size());
}

TEST_F(LargeFields, AUnitThatIsClaimedAtOnceCostsNoRead) {
  memory.cache_bytes.reset();
  restart();
  commit(create(carrier("a").claimable()));
  let_go();
  EXPECT_EQ(payload_of(claim_next()), large('p'));
  EXPECT_EQ(reads(), 0U);
}

TEST_F(LargeFields, TheCacheKeepsTheNewestWithinItsBound) {
  memory.cache_bytes = 2 * large('p').size();
  restart();
  for (const char fill : {'a', 'b', 'c'})
    commit(create(carrier(std::string(1, fill), fill).claimable()));
  let_go();
  EXPECT_EQ(service->memory_stats().cached_bytes, memory.cache_bytes);
  for (const char fill : {'a', 'b', 'c'}) EXPECT_EQ(payload_of(claim_next()), large(fill));
  EXPECT_EQ(reads(), 1U);
}

TEST_F(LargeFields, EveryAnswerHasThem) {
  commit(create(carrier("a").cpu(5)));
  restart();
  EXPECT_EQ(payload_of(run(get(unit_key("a"))).value()), large('p'));
  EXPECT_EQ(payload_of(run(list({units()})).value().objects.at(0)), large('p'));
  EXPECT_EQ(payload_of(run(wait("a", Phase::Pending)).value()), large('p'));
  EXPECT_EQ(payload_of(commit(set_flag("a", Truth::True)).results.at(0).object), large('p'));
  const Receipt dry = commit(Transaction{{finish("a")}, /*dry_run=*/true});
  EXPECT_EQ(payload_of(dry.changes.at(0).object), large('p'));
  const Answer<std::vector<api::Position>> line;
  session->call(api::Positions{key_of(Kind::ClusterQueue, "q")}, line);
  EXPECT_EQ(payload_of(run(line).value().at(0).unit), large('p'));
  EXPECT_EQ(payload_of(commit(erase("a")).results.at(0).object), large('p'));
}

TEST_F(LargeFields, AChangeOfTheDefinitionStoresThemAgain) {
  commit(create(carrier("a").cpu(5)));
  let_go();
  commit({unit_key("a"), op::Suspend{}});
  const Revision suspended = head();
  commit({unit_key("a"), op::Resume{}});
  restart();
  EXPECT_EQ(payload_of(run(get(unit_key("a"), suspended)).value()), large('p'));
  EXPECT_EQ(payload_of(run(get(unit_key("a"))).value()), large('p'));
}

TEST_F(LargeFields, AnApplyComparesTheirBytesAndNotTheirSize) {
  commit(create(carrier("a", 'x').cpu(5)));
  let_go();
  EXPECT_EQ(commit(upsert(carrier("a", 'x').cpu(5))).results.at(0).effect, Effect::Unchanged);
  let_go();
  EXPECT_NE(commit(upsert(carrier("a", 'y').cpu(5))).results.at(0).effect, Effect::Unchanged);
  restart();
  EXPECT_EQ(payload_of(run(get(unit_key("a"))).value()), large('y'));
}

TEST_F(LargeFields, AReadGetsThoseOfItsOwnVersionWhenTheNameIsTakenAnew) {
  commit(create(carrier("a", 'x').cpu(5)));
  let_go();
  const Answer<ObjectPtr> first = get(unit_key("a"));
  submit(erase("a"));
  submit(create(carrier("a", 'y').cpu(5)));
  let_go();
  EXPECT_EQ(payload_of(first.value()), large('x'));
  EXPECT_EQ(payload_of(run(get(unit_key("a"))).value()), large('y'));
}

TEST_F(LargeFields, AWatchThatWasBehindGetsThemToo) {
  commit(create(carrier("a").cpu(5)));
  let_go();
  const Revision before = head();
  session->submit(
      {{set_flag("a", Truth::True)}}, 0, [](const auto&) {}, service::Shown::Keys);
  executor.run_until_idle();
  EXPECT_EQ(reads(), 0U);

  Recorder recorder;
  recorder.on_event = [](const service::Event& event) {
    EXPECT_EQ(payload_of(event.change->object), large('p'));
  };
  watch(recorder, {.filter = units(), .after = before});
  executor.run_until_idle();
  EXPECT_THAT(recorder.calls, ElementsAre("updated a"));
}

}  // namespace
}  // namespace sluice::test
