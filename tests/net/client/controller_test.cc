#include <gmock/gmock.h>

#include <future>

#include "net/client/cache.h"
#include "net/client/work_queue.h"
#include "tests/support/connected.h"
#include "tests/support/sockets.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Caching : public Connected {
 public:
  void start(const Filter& filter) {
    const auto describe = [](const ObjectPtr& unit) {
      return unit ? unit->key().name.str() + " " + std::string(to_string(phase_of(*unit))) : "none";
    };
    cache.emplace(client, filter,
                  client::CacheHandlers{
                      .on_change =
                          [this, describe](const ObjectPtr& before, const ObjectPtr& after) {
                            changes.push_back(describe(before) + " -> " + describe(after));
                          },
                      .on_synced = [this] { ++syncs; }});
    poll_until(client, [&] { return cache->synced(); });
  }

  Proxy proxy{server.address()};
  client::Client client = connect_to(proxy.address());
  std::optional<client::Cache> cache;
  std::vector<std::string> changes;
  int syncs = 0;
};

TEST_F(Caching, HandlersSeeTheOldAndTheNewState) {
  submit(unit("a").cpu(4).label("team", "x"));
  start({.kind = Kind::Unit, .labels = {.match_labels = {{"team", "x"}}}});
  submit(unit("b").cpu(1));
  perform("a", op::Finish{});
  must(admin.perform(upsert(unit("b").cpu(1).label("team", "x"))));
  must(admin.perform(upsert(unit("b").cpu(1).label("team", "y"))));
  poll_until(client, [&] { return changes.size() == 4; });
  EXPECT_THAT(changes, ElementsAre("none -> a admitted", "a admitted -> a finished",
                                   "none -> b admitted", "b admitted -> none"));
  EXPECT_TRUE(*cache->find(unit_key("a")) == *stored("a"));
  EXPECT_EQ(cache->objects().size(), 1);
}

TEST_F(Caching, AfterAnExpiryItListsAgainAndReportsTheDifferences) {
  for (const char* name : {"kept", "moved", "reborn"}) submit(unit(name));
  // The copy never reaches the revision that the cache will have seen, so the watch expires there.
  Server copy;
  copy.stop();
  server.stop();
  ASSERT_TRUE(run({"rm", "-r", copy.data()}).ok());
  ASSERT_TRUE(run({"cp", "-a", server.data(), copy.data()}).ok());
  server.start();
  for (int i = 0; i < 50; ++i) must(admin.perform(create(flavor(std::to_string(i)))));
  submit(unit("gone"));
  start({.kind = Kind::Unit});
  changes.clear();

  copy.start();
  admin = connect_to(copy.address());
  perform("moved", op::Finish{});
  perform("reborn", op::Delete{});
  submit(unit("reborn").cpu(9));

  proxy.redirect(copy.address());
  server.kill();
  poll_until(client, [&] { return syncs == 2; });
  EXPECT_THAT(changes, ElementsAre("gone admitted -> none", "reborn admitted -> none",
                                   "moved admitted -> moved finished", "none -> reborn pending"));
}

TEST_F(Caching, ASnapshotThatIsCutShortIsTakenAgain) {
  Transaction many;
  for (int i = 0; i < 3000; ++i)
    many.operations.push_back(create(unit(std::to_string(i)).in("none")));
  must(admin.transact(many));
  proxy.cut_responses_after(1'500'000);
  start({.kind = Kind::Unit});
  EXPECT_EQ(proxy.cuts(), 1);
  EXPECT_EQ(syncs, 1);
  EXPECT_EQ(cache->objects().size(), 3000);
}

TEST(WorkQueue, MergesKeysAndKeepsTheirOrder) {
  client::WorkQueue queue;
  for (const char* name : {"b", "a", "b", "c", "a"}) queue.add(unit_key(name));
  queue.add(unit_key("end"));
  for (const char* name : {"b", "a", "c", "end"}) EXPECT_EQ(queue.take(), unit_key(name));
}

TEST(WorkQueue, AKeyThatIsAddedWhileTakenComesBackOnlyWhenDone) {
  client::WorkQueue queue;
  queue.add(unit_key("a"));
  queue.take();
  queue.add(unit_key("a"));
  queue.add(unit_key("b"));
  EXPECT_EQ(queue.take(), unit_key("b"));
  queue.done(unit_key("a"));
  EXPECT_EQ(queue.take(), unit_key("a"));
}

TEST(WorkQueue, BackoffDoublesUpToItsLimitAndEndsWithASuccess) {
  client::WorkQueue queue({1ms, 5ms});
  const Key key = unit_key("a");
  queue.add(key);
  std::vector<Duration> delays(4);
  const auto start = std::chrono::steady_clock::now();
  for (Duration& delay : delays) delay = queue.retry(*queue.take());
  queue.done(*queue.take());
  EXPECT_GE(std::chrono::steady_clock::now() - start, 12ms);
  queue.add(key);
  delays.push_back(queue.retry(*queue.take()));
  EXPECT_THAT(delays, ElementsAre(1ms, 2ms, 4ms, 5ms, 1ms));
}

TEST(WorkQueue, TheEarliestTimeForAKeyHolds) {
  client::WorkQueue queue;
  queue.add_after(unit_key("late"), 1h);
  queue.add_after(unit_key("a"), 1h);
  queue.add(unit_key("a"));
  queue.add_after(unit_key("a"), 1h);
  EXPECT_EQ(queue.take(), unit_key("a"));
}

TEST(WorkQueue, ShutdownWaitsForAKeyThatIsTakenThoughTheQueueIsEmpty) {
  client::WorkQueue queue;
  queue.add(unit_key("a"));
  const Key held = *queue.take();
  auto shutdown = std::async(std::launch::async, [&] { queue.shut_down(); });
  EXPECT_EQ(queue.take(), std::nullopt);  // It returns once the shutdown has begun.
  queue.add(unit_key("b"));
  EXPECT_EQ(queue.take(), std::nullopt);
  EXPECT_EQ(shutdown.wait_for(20ms), std::future_status::timeout);
  queue.done(held);
  EXPECT_EQ(shutdown.wait_for(wait_limit), std::future_status::ready);
}

}  // namespace
}  // namespace sluice::test
