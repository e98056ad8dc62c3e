#include "storage/offline/read_only.h"

#include <atomic>
#include <filesystem>
#include <thread>

#include "storage/offline/repair.h"
#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

using ReadOnly = OfflineTest;

TEST_F(ReadOnly, ReadingAKilledStoreChangesNoByteEvenIfItsLogIsTorn) {
  commit_random(10);
  must(store_->fold());
  commit_random(10);
  const Revision whole = head();
  commit_random(1);
  kill();
  std::filesystem::resize_file(log_file(), std::filesystem::file_size(log_file()) - 5);
  const auto before = files_in(data());

  EXPECT_EQ(must(storage::open_read_only(data())).torn_log, log_file());
  EXPECT_EQ(must(back_up()).revision, whole);
  expect_all_kept(read(data()));
  expect_copy(data(), whole);
  EXPECT_TRUE(must(storage::repair(data(), fresh_, now_)).end_unknown);
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(ReadOnly, BesideAServerReadingStopsAtTheMark) {
  commit_random(10);
  must(store_->write_high_water_mark());
  const Revision marked = head();
  commit_random(10);
  const auto before = files_in(data());
  EXPECT_EQ(read(data()).head(), marked);
  expect_all_kept(read(data()));
  expect_copy(data(), marked);
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(ReadOnly, ReadingIsSoundWhileAServerReplacesItsFiles) {
  options_.retention.bytes_max = 16 * limits::kib;
  open();
  std::atomic<int> reads = 0;
  std::thread reader([&] {
    for (; reads < 20; ++reads) {
      auto beside = storage::open_read_only(data());
      const auto checked = beside ? verify(beside->snapshot) : tl::unexpected(beside.error());
      EXPECT_EQ(checked ? checked->findings : std::vector{checked.error().message},
                std::vector<std::string>());
    }
  });
  for (int round = 0; reads < 20; ++round) {
    commit_random(5);
    EXPECT_TRUE(store_->fold() && store_->write_high_water_mark() && store_->trim(start));
    EXPECT_TRUE(round % 20 != 0 || store_->compact());
  }
  reader.join();
}

}  // namespace
}  // namespace sluice::test
