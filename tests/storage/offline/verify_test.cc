#include "storage/offline/verify.h"

#include <filesystem>

#include "storage/object_table.h"
#include "storage/offline/repair.h"
#include "tests/storage/offline/fixture.h"

namespace sluice::test {
namespace {

using Verify = OfflineTest;

TEST_F(Verify, BesideAServerItNamesALostTableFile) {
  commit_random(10);
  stop();
  open();
  commit_random(10);
  must(store_->close());  // It flushes every table, and keeps the lock.
  const std::string newest = database_files(".sst").back();
  std::filesystem::remove(newest);
  EXPECT_NE(findings_in(data()).find(newest + " is missing"), std::string::npos);
}

TEST_F(Verify, ItNamesEachObjectOnWhichTableAndJournalDisagree) {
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
      write_object_rows(batch, storage::Table::Current, id_of(made), rows);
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

TEST_F(Verify, ItFindsAMissingOldCommit) {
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

TEST_F(Verify, ItFindsAnInvalidObjectAndBooksThatDoNotAddUp) {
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

}  // namespace
}  // namespace sluice::test
