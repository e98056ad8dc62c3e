#include "storage/loading.h"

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
    // At the first object, while other threads are decoding.
    const auto loaded = storage::load_objects(
        *store, [](const ObjectPtr&) -> Result<> { return fail(Code::Unavailable, "stop"); });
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
