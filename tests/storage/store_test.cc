#include <sys/stat.h>

#include <filesystem>

#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

using Opening = StoreTest;

TEST_F(Opening, AStoreKeepsItsIdAndIsPrivate) {
  const Uid id = store_->id();
  open();
  EXPECT_TRUE(id != Uid{} && store_->id() == id);
  struct stat info {};
  ASSERT_EQ(::stat(data().c_str(), &info), 0);
  EXPECT_EQ(info.st_mode & 0777, 0700U);
  EXPECT_TRUE(database_files("LOG").empty());
}

TEST_F(Opening, ASecondServerIsRefused) {
  EXPECT_TRUE(refused(storage::Store::open(options_), Code::Unavailable, "in use by another"));
}

TEST_F(Opening, ANewerFormatIsRefusedUntouched) {
  stop();
  write_file(data() + "/identity", "sluice store\nformat 3\nwhatever\n");
  const auto before = files_in(data());
  EXPECT_TRUE(refused(try_open(), Code::Invalid, "has storage format 3"));
  EXPECT_TRUE(files_in(data()) == before);
}

TEST_F(Opening, SomeoneElsesDirectoryIsRefusedUntouched) {
  start_afresh();
  for (const char* name : {"/notes.txt", "/db/theirs", "/creating"}) {
    write_file(data() + name, "mine");
    const auto before = files_in(data());
    EXPECT_TRUE(refused(try_open(), Code::Invalid, "is not a sluice store"));
    EXPECT_TRUE(files_in(data()) == before);
  }
}

TEST_F(Opening, AFreshVolumeCountsAsEmpty) {
  start_afresh();
  std::filesystem::create_directories(data() + "/lost+found");
  EXPECT_TRUE(try_open());
}

TEST_F(Opening, AnEntryThatDoesNotFollowIsRefused) {
  submit("a");
  commit();
  storage::Commit again;
  again.add(std::span(&change(head()), 1), start);
  for (const std::string& entry : {again.encode({}), std::string("rubbish")}) {
    EXPECT_TRUE(refused(store_->append(std::span(&entry, 1)), Code::Damaged));
  }
  commit_random(1);
}

TEST_F(Opening, AFullDiskGivesUpTheReserveUntilThereIsRoom) {
  disk_.report_free_bytes(0);
  open();
  EXPECT_FALSE(store_->has_room() || std::filesystem::exists(data() + "/reserve"));
  EXPECT_EQ(warnings_.size(), 1U);
  disk_.report_free_bytes({});
  EXPECT_TRUE(store_->has_room());
  EXPECT_EQ(std::filesystem::file_size(data() + "/reserve"), options_.reserve_bytes);
}

class Crashing : public StoreTest {
 protected:
  // A whole life, as far as the disk allows.
  Result<> live() {
    SLUICE_TRY(try_open());
    for (int step = 0; step < 8; ++step) {
      for (int changes = 0; changes < 8; ++changes) change_any();
      SLUICE_TRY(try_commit());
      answered_ = head();
      if (step % 2 == 0) SLUICE_TRY(store_->fold());
      if (step % 3 == 0) SLUICE_TRY(store_->write_high_water_mark());
      if (step == 4) SLUICE_TRY(try_open());
      if (step % 4 == 2) SLUICE_TRY(store_->trim(time_of(head()) + options_.retention.age_max));
    }
    SLUICE_TRY(store_->compact());
    return store_->close();
  }

  void fail_at_each_call(FaultyDisk::Fault fault, const std::function<void()>& aftermath) {
    for (std::uint64_t calls = 0; !HasFailure(); ++calls) {
      SCOPED_TRACE(calls);
      start_afresh();
      answered_ = {};
      disk_.fail_after(calls, fault);
      const bool survived = live().has_value();
      kill();
      if (!disk_.has_failed()) {
        EXPECT_TRUE(survived && calls > 100);
        return;
      }
      aftermath();
      const Revision attempted = head();
      reopen();
      EXPECT_TRUE(head() == answered_ || head() == attempted);

      // What recovery has shown is as durable as what was answered.
      const Revision shown = head();
      kill();
      disk_.lose_power();
      reopen();
      EXPECT_EQ(head(), shown);
      commit_random(1);
      expect_all_kept(snapshot());
    }
  }

  Revision answered_{};
};

TEST_F(Crashing, PowerLossAtEachCallLosesNothingAnswered) {
  fail_at_each_call(FaultyDisk::Fault::InputOutput, [&] { disk_.lose_power(); });
}

// Here the half of a write that fails stays on the disk.
TEST_F(Crashing, AFullDiskAtEachCallLosesNothingAnswered) {
  fail_at_each_call(FaultyDisk::Fault::NoSpace, [&] { disk_.mend(); });
}

TEST_F(Crashing, WhatAnInterruptedCreationLeftIsMadeDurableBeforeItIsUsed) {
  for (std::uint64_t calls = 0;; ++calls) {
    start_afresh();
    disk_.fail_after(calls);
    if (try_open() && !disk_.has_failed()) break;
    kill();
    disk_.mend();
    open();
    commit_random(1);
    kill();
    disk_.lose_power();
    open();
    ASSERT_EQ(store_->head().revision, head()) << calls;
  }
}

TEST_F(Crashing, AFailedReadIsNeitherSkippedNorTakenForDamage) {
  for (int files = 0; files < 6; ++files) {
    commit_random(1);
    stop();
    open();
  }
  for (std::uint64_t calls = 0; calls == 0 || disk_.has_failed(); ++calls) {
    storage::Snapshot kept = snapshot();
    disk_.fail_after(calls, FaultyDisk::Fault::Reading, /*failures=*/1);
    const auto page = kept.changes({}, kept.floor(), head());
    disk_.mend();
    EXPECT_TRUE(page || refused(page, Code::Io, ".sst")) << to_string(page.error());
  }
}

TEST_F(Crashing, AFailedWriteIsNeverShownAndEndsAllWriting) {
  commit_random(1);
  const Revision answered = head();
  disk_.fail_after(1, FaultyDisk::Fault::NoSpace);  // The write passes, and its sync fails.
  submit("lost");
  EXPECT_TRUE(refused(try_commit(), Code::OutcomeUnknown, "is full"));
  disk_.mend();
  EXPECT_TRUE(store_->head().revision == answered && snapshot().head() == answered);
  EXPECT_TRUE(refused(store_->fold(), Code::Io));
}

}  // namespace
}  // namespace sluice::test
