#include "net/service/loading.h"

#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

using Loading = ServiceTest;

TEST_F(Loading, ALargeStoreIsFiledWholeAndInOrderOrNotAtAll) {
  constexpr int each = 6000;
  for (const char* prefix : {"c", "a", "b"}) commit(many_units(prefix, each));
  crash();
  {
    const auto store = storage::Store::open(store_options).value();
    storage::Snapshot snapshot = store->snapshot().value();
    Engine engine({.store_id = store->id()});
    // Just after the second thread has been given its first load.
    int asked = 0;
    const Result<> loaded = service::load_engine(snapshot, engine, [&] { return ++asked > 8200; });
    ASSERT_FALSE(loaded);
    EXPECT_EQ(loaded.error().code, Code::Unavailable);
  }

  start();
  EXPECT_EQ(books().pending_workloads, 3 * each);
  const Answer<std::vector<QueuePosition>> positions;
  session->positions(key_of(Kind::ClusterQueue, "q"), 2 * each, 1, positions);
  EXPECT_EQ(run(positions).value().at(0).unit->key().name, "b0");
}

}  // namespace
}  // namespace sluice::test
