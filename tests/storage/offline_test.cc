#include "storage/offline.h"

#include <atomic>
#include <filesystem>
#include <sstream>
#include <thread>

#include "storage/backup.h"
#include "storage/export.h"
#include "storage/import.h"
#include "storage/repair.h"
#include "storage/rows.h"
#include "storage/verify.h"
#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

class Offline : public StoreTest {
 protected:
  static storage::Snapshot read(const std::string& path) {
    return must(storage::open_read_only(path)).snapshot;
  }
  static std::string findings_in(const std::string& path) {
    storage::Snapshot found = read(path);
    std::string lines;
    for (const std::string& line : must(verify(found)).findings) lines += line + "\n";
    return lines;
  }
  // The store is sound, and has the state that ours had at the revision.
  void expect_copy(const std::string& path, Revision revision) const {
    storage::Snapshot copy = read(path);
    EXPECT_TRUE(state_of(copy, copy.head()) == expected_at(revision));
    EXPECT_EQ(findings_in(path), "");
  }
  Result<storage::BackupReport> back_up(const storage::Progress& progress = {}) const {
    storage::Snapshot source = store_ ? snapshot() : read(data());
    return storage::back_up(source, backup_, progress);
  }
  Result<storage::RestoreReport> restore(const storage::Point& at = {}) const {
    std::filesystem::remove_all(fresh_);
    return storage::restore({backup_, fresh_, at}, now_);
  }
  void edit_rows(const std::function<void(storage::Database::Batch&)>& edit) const {
    const auto database =
        must(storage::Database::open(storage::Directory(data()), storage::Database::Access::Write));
    storage::Database::Batch batch(*database);
    edit(batch);
    must(batch.write_synced());
  }

  static bool stop_early(std::string_view activity, std::uint64_t /*count*/) {
    return activity != "commits copied" && activity != "objects restored";
  }

  const std::string backup_ = directory_ / "backup";
  const std::string fresh_ = directory_ / "new";
  const Timestamp now_ = start + std::chrono::days(1);
};

TEST_F(Offline, ReadingAKilledStoreChangesNoByteEvenIfItsLogIsTorn) {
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

TEST_F(Offline, BesideAServerReadingStopsAtTheMark) {
  commit_random(10);
  must(store_->write_mark());
  const Revision marked = head();
  commit_random(10);
  const auto before = files_in(data());
  EXPECT_EQ(read(data()).head(), marked);
  expect_all_kept(read(data()));
  expect_copy(data(), marked);
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(Offline, ReadingIsSoundWhileAServerReplacesItsFiles) {
  options_.retention.bytes_max = 16 * limits::kib;
  open();
  std::atomic<int> reads = 0;
  std::thread reader([&] {
    for (; reads < 20; ++reads) {
      auto beside = storage::open_read_only(data());
      const auto verdict = beside ? verify(beside->snapshot) : tl::unexpected(beside.error());
      EXPECT_EQ(verdict ? verdict->findings : std::vector{verdict.error().message},
                std::vector<std::string>());
    }
  });
  for (int round = 0; reads < 20; ++round) {
    commit_random(5);
    EXPECT_TRUE(store_->fold() && store_->write_mark() && store_->trim(start));
    EXPECT_TRUE(round % 20 != 0 || store_->compact());
  }
  reader.join();
}

TEST_F(Offline, BesideAServerVerifyNamesALostTableFile) {
  commit_random(10);
  stop();
  open();
  commit_random(10);
  must(store_->close());  // It flushes every table, and keeps the lock.
  const std::string newest = database_files(".sst").back();
  std::filesystem::remove(newest);
  EXPECT_NE(findings_in(data()).find(newest + " is missing"), std::string::npos);
}

TEST_F(Offline, WritingRefusesAStoreInUseAndATargetThatIsNotEmpty) {
  commit_random(1);
  must(back_up());
  EXPECT_TRUE(refused(storage::compact(data(), {}, now_), Code::Unavailable, "in use"));
  EXPECT_TRUE(refused(storage::repair(data(), fresh_, now_), Code::Unavailable, "in use"));
  EXPECT_TRUE(refused(storage::restore({backup_, data()}, now_), Code::Unavailable, "in use"));
  stop();
  EXPECT_TRUE(refused(storage::restore({backup_, data()}, now_), Code::AlreadyExists, "not empty"));
  EXPECT_TRUE(refused(storage::repair(data(), data() + "/new", now_), Code::Invalid, "is inside"));
  EXPECT_TRUE(refused(storage::compact(fresh_, {}, now_), Code::Invalid, "holds no sluice store"));
  EXPECT_FALSE(std::filesystem::exists(fresh_));
  write_file(fresh_ + "/notes", "mine");
  storage::Snapshot source = read(data());
  EXPECT_TRUE(refused(storage::back_up(source, fresh_), Code::AlreadyExists, "neither empty"));
  EXPECT_EQ(files_in(fresh_).size(), 1U);
}

TEST_F(Offline, VerifyNamesEachObjectOnWhichTableAndJournalDisagree) {
  for (const char* name : {"gone", "stale", "sound", "dead"}) submit(name);
  commit();
  set_status("stale");
  remove("dead");
  commit();
  stop();
  edit_rows([&](storage::Database::Batch& batch) {
    const auto id_of = [&](Revision made) { return storage::object_id(change(made).key(), made); };
    batch.erase(storage::Table::Current, id_of(Revision{1}) + '\0');
    for (const Revision made : {Revision{2}, Revision{4}}) {
      storage::Fold::Folded rows{{made}};
      codec::append_record(rows.whole, change(made));
      write_rows(batch, storage::Table::Current, id_of(made), rows);
    }
  });
  EXPECT_EQ(findings_in(data()),
            "unit default/dead is at revision 4 in the table of objects, but the journal has no "
            "such object\n"
            "unit default/stale is at revision 2 in the table of objects, but the journal has "
            "revision 5\n"
            "unit default/gone is missing from the table of objects; the journal has revision 1\n");

  open();
  EXPECT_TRUE(refused(snapshot().scan({}, head(), [](const ObjectPtr&) { return Result<>(); }),
                      Code::Damaged, "sluice store repair"));
  stop();
  must(storage::repair(data(), fresh_, now_));
  expect_copy(fresh_, head());
}

TEST_F(Offline, VerifyFindsAMissingOldCommit) {
  for (const char* name : {"a", "b", "c"}) {
    submit(name);
    commit();
  }
  stop();
  edit_rows(
      [](auto& batch) { batch.erase(storage::Table::Journal, storage::entry_key(Revision{2})); });
  EXPECT_EQ(findings_in(data()), "revisions 2 to 2 are missing from the journal\n");
  EXPECT_TRUE(refused(back_up(), Code::Damaged, "missing"));
}

TEST_F(Offline, VerifyFindsAnInvalidObjectAndBooksThatDoNotAddUp) {
  add(unit("negative").pods(-1).object());
  Object unbacked = unit("unbacked").object();
  set_condition(unbacked.edit_status<UnitStatus>().conditions,
                {"QuotaReserved", Truth::True, "QuotaReserved", "", start});
  add(unbacked);
  add(unit("garbled")
          .with([](UnitSpec& spec) { spec.pod_sets.edit()[0].pod.json = "{"; })
          .object());
  commit();
  stop();
  const std::string findings = findings_in(data());
  EXPECT_NE(findings.find("unit default/negative: spec.podSets[0].count"), std::string::npos)
      << findings;
  EXPECT_NE(findings.find("unit default/unbacked"), std::string::npos) << findings;
  EXPECT_NE(findings.find("garbled: spec.podSets[0].template"), std::string::npos) << findings;
}

TEST_F(Offline, ALaterBackupCopiesOnlyTheNewCommits) {
  commit_random(20);
  trim_to(head());
  commit_random(20);
  must(back_up());
  const std::uint64_t bytes_before = store_->head().bytes;
  commit_random(2);
  EXPECT_EQ(must(back_up()).bytes, store_->head().bytes - bytes_before);
  EXPECT_EQ(must(back_up()).bytes, 0U);
  expect_all_kept(read(backup_));
  expect_copy(backup_, head());
}

TEST_F(Offline, ABackupThatRunsOftenDoesNotGainAFileEachTime) {
  constexpr int runs = 60;
  for (int run = 0; run < runs; ++run) {
    commit_random(1);
    must(back_up());
  }
  const auto is_table = [](const auto& file) { return file.path().extension() == ".sst"; };
  EXPECT_LT(std::ranges::count_if(std::filesystem::recursive_directory_iterator(backup_), is_table),
            runs / 2 + 5);
  expect_copy(backup_, head());
}

TEST_F(Offline, ABackupThatFellBehindTheFloorKeepsItsOldGeneration) {
  commit_random(5);
  const Revision early = must(back_up()).revision;
  commit_random(5);
  const Revision uncovered = head();
  commit_random(5);
  trim_to(head());
  commit_random(5);
  must(back_up());
  for (const Revision at : {early, head()}) {
    must(restore(at));
    expect_copy(fresh_, at);
  }
  EXPECT_TRUE(refused(restore(uncovered), Code::Expired, "is not kept"));
}

TEST_F(Offline, ABackupIsNeverServedAndTakesNoOtherStore) {
  must(back_up());
  for (const std::string& path : {backup_, backup_ + "/generation-000001"}) {
    EXPECT_TRUE(refused(storage::Store::open({path}), Code::Invalid, "sluice store restore"));
  }
  start_afresh();
  open();
  EXPECT_TRUE(refused(back_up(), Code::AlreadyExists, "is a backup of store"));
}

TEST_F(Offline, InterruptedWorkLeavesNothingThatLooksFinished) {
  commit_random(5);
  EXPECT_TRUE(refused(back_up(stop_early), Code::Unavailable));
  EXPECT_TRUE(refused(restore(), Code::Invalid, "never finished"));
  must(back_up());

  EXPECT_TRUE(refused(storage::restore({backup_, fresh_}, now_, stop_early), Code::Unavailable));
  EXPECT_TRUE(refused(storage::Store::open({fresh_}), Code::Invalid, "left unfinished"));
  must(storage::restore({backup_, fresh_}, now_));
  expect_copy(fresh_, head());

  const std::string repaired = directory_ / "repaired";
  const auto stop = [](std::string_view activity, auto) { return activity != "objects copied"; };
  EXPECT_TRUE(refused(storage::repair(backup_, repaired, now_, stop), Code::Unavailable));
  EXPECT_TRUE(refused(storage::open_read_only(repaired), Code::Invalid));
}

TEST_F(Offline, ARestoreRewindsToTheEndOfATransaction) {
  submit("a");
  submit("b");
  end_transaction();
  submit("c");
  submit("d");
  commit();
  must(back_up());
  for (const storage::Point& at :
       {storage::Point(Revision{2}), {Revision{3}}, {time_of(Revision{3})}}) {
    EXPECT_EQ(must(restore(at)).revision, Revision{2});
    expect_copy(fresh_, Revision{2});
  }
}

TEST_F(Offline, ARestoredStoreExpiresEveryRevisionOfTheOldOne) {
  commit_random(5);
  const Revision backed_up = must(back_up()).revision;
  commit_random(5);
  const storage::Incarnation restored = must(restore()).store;
  EXPECT_NE(restored.id, store_->id());
  EXPECT_EQ(number(next(restored.head)), now_.time_since_epoch().count());
  for (const Revision seen : {backed_up, head()}) {
    EXPECT_TRUE(refused(read(fresh_).changes({}, seen, restored.head), Code::Expired));
  }
  // Revisions do not fall even if the clock has.
  EXPECT_GE(must(storage::restore({fresh_, directory_ / "again"}, start)).store.head,
            restored.head);
}

TEST_F(Offline, CompactingReturnsTheSpaceOfHistory) {
  commit_random(2000);
  stop();
  const auto report = must(storage::compact(data(), {.age_max = {}}, now_));
  EXPECT_EQ(report.floor, head());
  EXPECT_LT(report.bytes_after, report.bytes_before / 10);
  expect_copy(data(), head());
}

TEST_F(Offline, AnExportComesBackExactly) {
  add(name_space("default").object());
  submit("binary", std::string_view("\0\xff\n", 3));
  commit_random(30);
  std::stringstream text;
  storage::Snapshot source = snapshot();
  must(write_export(source, head(), [&](std::string_view line) { text << line; }));
  std::string header;
  std::getline(text, header);
  storage::Export exported = must(storage::read_export("file", header, text));
  const auto stop = [](std::string_view activity, auto) { return activity != "objects written"; };
  EXPECT_TRUE(refused(storage::import_objects(exported, fresh_, now_, stop), Code::Unavailable));
  EXPECT_TRUE(refused(storage::open_read_only(fresh_), Code::Invalid, "left unfinished"));
  must(storage::import_objects(exported, fresh_, now_));
  expect_copy(fresh_, head());

  exported.objects.push_back(exported.objects.back());
  EXPECT_TRUE(refused(storage::import_objects(exported, backup_, now_), Code::AlreadyExists,
                      "is there twice"));
  EXPECT_FALSE(std::filesystem::exists(backup_));
}

TEST_F(Offline, AnExportPastItsLimitsIsRefused) {
  const auto read = [](std::string_view revision, const std::string& rest) {
    std::istringstream lines(rest);
    return storage::read_export(
        "file", std::string(R"({"sluiceExport":1,"revision":")").append(revision) + "\"}", lines);
  };
  EXPECT_TRUE(read("1", R"({"end":true})"));
  EXPECT_TRUE(refused(read("9223372036854775807", R"({"end":true})"), Code::Invalid, "revision"));
  EXPECT_TRUE(refused(read("1", "\n" + std::string(limits::request_bytes_max, ' ')), Code::TooLarge,
                      "file:3: "));
}

class Repair : public Offline {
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
    must(store_->write_mark());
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
