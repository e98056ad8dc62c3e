#include "storage/offline/upgrade.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "storage/offline/compact.h"
#include "storage/offline/repair.h"
#include "tests/storage/offline/fixture.h"
#include "tests/support/disk/format_1.h"

namespace sluice::test {
namespace {

class FormatUpgrade : public OfflineTest {
 protected:
  void write_format_1() {
    commit_random(6);
    trim_to(head());
    commit_random(6);
    stop();
    must(turn_into_format_1(storage::Directory(data())));
  }
  static std::uint32_t format_of(const std::string& path) {
    return must(storage::open_read_only(path)).format;
  }
};

TEST_F(FormatUpgrade, KeepsTheIdAndTheHistoryAndSaysWhatItDoes) {
  write_format_1();
  const Uid id = read(data()).store_id();
  store_ = must(storage::open_upgraded(options_));
  EXPECT_EQ(store_->id(), id);
  expect_all_kept(snapshot());
  EXPECT_THAT(warnings_, testing::Contains(testing::HasSubstr("from storage format 1 to 2")));
  commit_random(2);
  stop();
  EXPECT_EQ(format_of(data()), 2U);
  expect_copy(data(), head());
}

TEST_F(FormatUpgrade, APowerLossAtAnyStepLeavesOneFormatOrTheOtherWhole) {
  write_format_1();
  const std::string original = directory_ / "original";
  std::filesystem::copy(data(), original, std::filesystem::copy_options::recursive);
  for (std::uint64_t calls = 0;; calls += 3) {
    SCOPED_TRACE(calls);
    disk_.lose_power();
    std::filesystem::remove_all(data());
    std::filesystem::copy(original, data(), std::filesystem::copy_options::recursive);
    disk_.fail_after(calls);
    std::ignore = storage::open_upgraded(options_);
    if (!disk_.has_failed()) {
      EXPECT_GT(calls, 30U);
      break;
    }
    disk_.lose_power();
    store_ = must(storage::open_upgraded(options_));
    expect_all_kept(snapshot());
    kill();
  }
}

TEST_F(FormatUpgrade, WithoutRoomForACopyNothingIsTouched) {
  write_format_1();
  const auto before = files_in(data());
  disk_.report_free_bytes(1000);
  EXPECT_TRUE(refused(storage::open_upgraded(options_), Code::Io, "MiB of free disk space"));
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(FormatUpgrade, ADamagedStoreIsRefusedAsItIsAndCanBeRepaired) {
  write_format_1();
  std::filesystem::remove(data() + "/db/CURRENT");
  const auto before = files_in(data());
  EXPECT_FALSE(storage::open_upgraded(options_));
  EXPECT_TRUE(files_in(data()) == before);
  must(storage::repair(data(), fresh_, now_));
  expect_copy(fresh_, head());
}

TEST_F(FormatUpgrade, TheOfflineToolsReadTheReleasedStoreAndChangeNothing) {
  kill();
  options_.directory = directory_ / "released";
  std::filesystem::copy(SLUICE_RELEASES "/0.1.0/data", data(),
                        std::filesystem::copy_options::recursive);
  const auto before = files_in(data());
  EXPECT_EQ(format_of(data()), 1U);
  EXPECT_EQ(findings_in(data()), "");
  must(back_up());
  must(restore());
  EXPECT_EQ(findings_in(fresh_), "");
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(FormatUpgrade, ABackupOfFormatOneIsRestoredAtAnyPointAndContinuedInANewGeneration) {
  commit_random(3);
  const Revision early = head();
  commit_random(3);
  must(back_up());
  const std::string old_generation = backup_ + "/generation-000001";
  must(turn_into_format_1(storage::Directory(old_generation)));
  const auto before = files_in(old_generation);
  must(restore(early));
  expect_copy(fresh_, early);

  commit_random(3);
  must(back_up());
  EXPECT_TRUE(files_in(old_generation) == before);
  must(restore());
  expect_copy(fresh_, head());
}

}  // namespace
}  // namespace sluice::test
