#pragma once

#include <filesystem>

#include "storage/db/database.h"
#include "storage/offline/backup.h"
#include "storage/offline/read_only.h"
#include "storage/offline/restore.h"
#include "storage/offline/verify.h"
#include "tests/storage/fixture.h"

namespace sluice::test {

// A store, with places for its backup and for a new store.
class OfflineTest : public StoreTest {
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
  Result<storage::RestoreReport> restore(const storage::PointInTime& at = {}) const {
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

}  // namespace sluice::test
