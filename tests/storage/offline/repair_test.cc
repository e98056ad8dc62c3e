#include "storage/offline/repair.h"

#include <filesystem>

#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

class Repair : public OfflineTest {
 protected:
  // Leaves several overlapping files in each table, deletions among them, and commits in the log.
  void live_long() {
    for (int round = 0; round < 3; ++round) {
      const Revision earlier = head();
      commit_random(15);
      trim_to(earlier);
      stop();
      open();
    }
    commit_random(5);
    must(store_->write_high_water_mark());
    kill();
  }
  storage::RepairReport repair() const {
    std::filesystem::remove_all(fresh_);
    storage::RepairReport report = must(storage::repair(data(), fresh_, now_));
    expect_copy(fresh_, report.revision);
    return report;
  }
};

TEST_F(Repair, ALostManifestIdentityAndMarkCostNothing) {
  live_long();
  for (const std::string& path :
       {database_files("MANIFEST").back(), data() + "/db/CURRENT", data() + "/identity"}) {
    std::filesystem::remove(path);
    EXPECT_EQ(repair().revision, head());
  }
  std::filesystem::remove(data() + "/mark");
  const storage::RepairReport report = repair();
  EXPECT_TRUE(report.revision == head() && report.end_unknown);
}

TEST_F(Repair, AJournalThatIsWholeNeedsNoTable) {
  commit_random(5);
  kill();
  for (const std::string& path : database_files(".sst")) std::filesystem::remove(path);
  EXPECT_EQ(repair().revision, head());
}

TEST_F(Repair, ItTakesABackupToo) {
  commit_random(5);
  must(back_up());
  std::filesystem::remove(backup_ + "/generation-000001/db/CURRENT");
  must(storage::repair(backup_, fresh_, now_));
  expect_copy(fresh_, head());
}

TEST_F(Repair, AnyOneTableFileDamagedOrLostCostsNothing) {
  live_long();
  for (const std::string& path : database_files(".sst")) {
    SCOPED_TRACE(path);
    const std::string bytes = read_file(path);
    flip_bit(path, 10);
    EXPECT_TRUE(refused(try_open(), Code::Damaged, path));
    const storage::RepairReport report = repair();
    EXPECT_EQ(report.revision, head());
    EXPECT_TRUE(!report.damage.empty() && report.damage.back().starts_with(path));
    std::filesystem::remove(path);
    EXPECT_EQ(repair().revision, head());
    write_file(path, bytes);
  }
}

TEST_F(Repair, DamageInTheLogCostsWhatFollowsAndTheReportListsIt) {
  commit_random(5);
  const Revision kept = head();
  const std::size_t damaged_at = std::filesystem::file_size(log_file());
  commit_random(1);
  const Revision unreadable = head();
  submit("later");
  commit();
  kill();
  flip_bit(log_file(), damaged_at + 50);

  const storage::RepairReport report = repair();
  EXPECT_TRUE(report.revision == kept && report.last_known == head() && !report.end_unknown);
  ASSERT_TRUE(report.lost.size() == 1 && report.damage.size() == 1);
  EXPECT_TRUE(report.lost[0].revision == next(unreadable) &&
              report.lost[0].key == unit_key("later"));
  EXPECT_TRUE(report.damage[0].starts_with(log_file()));
}

TEST_F(Repair, ALostLogIsMeasuredByTheMark) {
  live_long();
  std::filesystem::remove(log_file());
  const storage::RepairReport report = repair();
  EXPECT_TRUE(report.revision < head() && report.last_known == head() && report.end_unknown);
}

TEST_F(Repair, WithNoConsistentStateItSaysSoAndMakesNoStore) {
  live_long();
  for (const std::string& path : database_files(".sst")) flip_bit(path, 10);
  EXPECT_TRUE(refused(storage::repair(data(), fresh_, now_), Code::Damaged, "no consistent state"));
  EXPECT_FALSE(storage::open_read_only(fresh_));
  std::filesystem::remove_all(data() + "/db");
  EXPECT_TRUE(refused(storage::repair(data(), fresh_, now_), Code::Damaged, "with a backup"));
}

}  // namespace
}  // namespace sluice::test
