#include "storage/db/log_scan.h"

#include <filesystem>

#include "storage/offline/read_only.h"
#include "storage/offline/repair.h"
#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

// A killed store whose log holds 100 commits, each in a record of its own.
class LogDamage : public StoreTest {
 protected:
  LogDamage() {
    for (int commits = 0; commits < 100; ++commits) {
      starts_.push_back(std::filesystem::file_size(log_file()));
      submit(std::to_string(commits));
      commit();
      if (commits == 49) must(store_->write_high_water_mark());
    }
    kill();
    path_ = log_file();
    log_ = read_file(path_);
    intact_ = files_in(data());
  }

  void put_back_with(std::string_view log) {
    kill();
    std::filesystem::remove_all(data());
    for (const auto& [path, bytes] : intact_) write_file(path, path == path_ ? log : bytes);
  }
  std::string overwritten(std::size_t offset, std::size_t count, char byte) const {
    return std::string(log_).replace(offset, count, count, byte);
  }
  void expect_refused_untouched(std::string_view text) {
    const auto before = files_in(data());
    const Result<> opened = try_open();
    EXPECT_TRUE(refused(opened, Code::Damaged, text));
    EXPECT_TRUE(refused(opened, Code::Damaged, "sluice store repair --data " + data()));
    EXPECT_TRUE(files_in(data()) == before);
  }
  void expect_repair_keeps(std::uint64_t commits) {
    const std::string fresh = directory_ / "new";
    std::filesystem::remove_all(fresh);
    const storage::RepairReport report = must(storage::repair(data(), fresh, start));
    EXPECT_EQ(report.revision, Revision{commits});
    EXPECT_GT(report.last_known, report.revision);
    storage::Snapshot repaired = must(storage::open_read_only(fresh)).snapshot;
    EXPECT_TRUE(state_of(repaired, repaired.head()) == expected_at(report.revision));
  }

  std::vector<std::size_t> starts_;
  std::string path_;
  std::string log_;
  std::map<std::string, std::string> intact_;
};

TEST_F(LogDamage, ALastRecordCutAtAnyByteIsHealed) {
  for (std::size_t size = starts_.back(); size < log_.size(); ++size) {
    // Opening takes long, and all that it does with a cut follows from the scan.
    write_file(path_, log_.substr(0, size));
    const auto fault = must(storage::scan_logs(storage::Directory(data())));
    const bool only_zeros = log_.find_first_not_of('\0', starts_.back()) >= size;
    ASSERT_TRUE(only_zeros || (fault && fault->torn && fault->offset == starts_.back())) << size;
    if (size > starts_.back() + 8 && size % 16 != 0) continue;
    put_back_with(log_.substr(0, size));
    open();
    ASSERT_EQ(store_->head().revision, Revision{99}) << size;
    put_back_with(log_);
  }
}

TEST_F(LogDamage, AGarbledLastRecordIsHealedAndACopyKept) {
  for (const std::string& log :
       {overwritten(log_.size() - 40, 40, 0), overwritten(log_.size() - 40, 9, 'x'),
        overwritten(starts_.back(), 20, 0)}) {
    put_back_with(log);
    warnings_.clear();
    open();
    EXPECT_EQ(store_->head().revision, Revision{99});
    EXPECT_EQ(warnings_.size(), 1U);
    EXPECT_TRUE(files_in(data() + "/torn").begin()->second == log);
  }
}

TEST_F(LogDamage, ZerosAfterTheLogAreNoDamage) {
  put_back_with(log_ + std::string(4 * limits::mib, 0));
  open();
  EXPECT_EQ(store_->head().revision, Revision{100});
}

TEST_F(LogDamage, DamageThatCommitsFollowIsRefusedEvenPastTheMark) {
  const std::string length_enlarged = overwritten(starts_[97] + 5, 1, 0x20);
  for (const auto& [whole, log] : std::map<std::uint64_t, std::string>{
           {10, overwritten(starts_[10] + 30, 1, 'x')},
           {60, overwritten(starts_[60], 4096, 0)},
           {70, overwritten(starts_[70], starts_[72] - starts_[70], 0)},
           {97, length_enlarged},
           {98, overwritten(starts_[98] + 30, 1, 'x')}}) {
    put_back_with(log);
    expect_refused_untouched(path_);
    expect_repair_keeps(whole);
  }
}

TEST_F(LogDamage, ALogThatEndsBeforeTheMarkIsRefused) {
  put_back_with(log_.substr(0, starts_[20]));
  expect_refused_untouched("ends at revision 20, but revision 50 was durable");
  expect_repair_keeps(20);
  put_back_with(log_.substr(0, starts_[49] + 10));
  expect_refused_untouched(path_);
  std::filesystem::remove(path_);
  expect_refused_untouched("ends at revision 0, but revision 50 was durable");
}

TEST_F(LogDamage, ACommitCutOutCleanlyIsRefused) {
  put_back_with(log_.substr(0, starts_[3]) + log_.substr(starts_[4], starts_[60] - starts_[4]));
  expect_refused_untouched("revisions 4 to 4 are missing");
  expect_repair_keeps(3);
}

TEST_F(LogDamage, AMissingOrGarbledFileIsNamed) {
  for (const std::string& path :
       {data() + "/mark", data() + "/identity", data() + "/db/CURRENT",
        database_files("MANIFEST").back(), database_files(".sst").back()}) {
    SCOPED_TRACE(path);
    const std::string name = path.substr(path.rfind('/') + 1);
    put_back_with(log_);
    write_file(path, std::string(intact_.at(path).size(), 'x'));
    expect_refused_untouched(name);
    std::filesystem::remove(path);
    expect_refused_untouched(name);
  }
}

// RocksDB takes a record that seems to run past the file's end for an unfinished one.
TEST_F(LogDamage, AManifestWhoseRecordHasGrownIsNamed) {
  const std::string path = database_files("MANIFEST").back();
  const std::string& manifest = intact_.at(path);
  const auto byte = [&](std::size_t offset) { return static_cast<std::uint8_t>(manifest[offset]); };
  const auto after = [&](std::size_t record) {
    return record + 7 + byte(record + 4) + 256 * std::size_t{byte(record + 5)};
  };
  for (std::size_t record = 0; after(record) < manifest.size(); record = after(record)) {
    put_back_with(log_);
    flip_bit(path, record + 5, 6);
    expect_refused_untouched(path + " cannot be read from byte " + std::to_string(record));
  }
}

TEST_F(LogDamage, OneTornCopyOfTheMarkIsNoDamage) {
  flip_bit(data() + "/mark", 0);
  EXPECT_TRUE(try_open());
}

}  // namespace
}  // namespace sluice::test
