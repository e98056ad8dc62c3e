// kept_stores/ has a store that each release wrote. Never change one; before a release, add its
// own:
//   service_test --gtest_also_run_disabled_tests --gtest_filter='*KeepAStore*'

#include <filesystem>

#include "tests/net/service/fixture.h"
#include "tests/support/files.h"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;

class Upgrade : public ServiceTest {
 protected:
  // The store's id, and each unit's name, uid, revision of creation and epoch.
  std::string identities() {
    std::string text = to_string(service->health().store_id) + "\n";
    for (const ObjectPtr& each : run(list({units()})).value().objects) {
      text += each->key().name.str() + " " + to_string(each->metadata().uid) + " " +
              std::to_string(number(each->metadata().created_at)) + " " +
              std::to_string(number(each->status_as<UnitStatus>().epoch)) + "\n";
    }
    return text;
  }

  std::vector<std::string> line() {
    const Answer<std::vector<QueuePosition>> positions;
    session->positions(key_of(Kind::ClusterQueue, "q"), 0, 10, positions);
    std::vector<std::string> names;
    for (const QueuePosition& each : run(positions).value()) {
      names.push_back(each.unit->key().name.str());
    }
    return names;
  }
};

// Part of it is in the tables, and part only in the log.
TEST_F(Upgrade, DISABLED_KeepAStoreOfThisRelease) {
  const fs::path kept = fs::path(SLUICE_KEPT_STORES) / SLUICE_RELEASE;
  ASSERT_FALSE(fs::exists(kept)) << kept << " exists already";
  for (const char* name : {"running1", "running2", "older"}) commit(create(unit(name).cpu(2)));
  service->drain();
  ASSERT_TRUE(run(stopped).ok());
  crash();
  start();
  commit(create(unit("newer").cpu(2)));
  commit(create(unit("urgent").cpu(2).priority(1)));
  executor.pass(2s);
  write_file(kept / "identities.txt", identities());
  crash();

  for (const auto& [path, bytes] : files_in(store_options.directory)) {
    if (bytes.empty() || path.find("/OPTIONS-") != std::string::npos) continue;  // Never read.
    write_file(kept / "data" / fs::relative(path, store_options.directory), bytes);
  }
}

TEST_F(Upgrade, PendingUnitsOfEveryReleaseKeepTheirPlacesAndAreAdmitted) {
  ASSERT_FALSE(fs::is_empty(SLUICE_KEPT_STORES));
  for (const fs::directory_entry& release : fs::directory_iterator(SLUICE_KEPT_STORES)) {
    const fs::path& kept = release.path();
    SCOPED_TRACE(kept);
    crash();
    store_options.directory = directory / kept.filename().string();
    fs::copy(kept / "data", store_options.directory, fs::copy_options::recursive);
    start();
    ASSERT_TRUE(service->health().ready()) << stopped.message();

    EXPECT_EQ(identities(), read_file(kept / "identities.txt"));
    EXPECT_THAT(line(), ElementsAre("urgent", "older", "newer"));
    EXPECT_EQ(reserved_cores(), 4);
    for (const auto& [ends, begins] :
         {std::pair{"running1", "urgent"}, {"running2", "older"}, {"urgent", "newer"}}) {
      EXPECT_EQ(phase(begins), Phase::Pending);
      commit(finish(ends));
      EXPECT_EQ(phase(begins), Phase::Admitted);
      EXPECT_EQ(reserved_cores(), 4);
    }
  }
}

}  // namespace
}  // namespace sluice::test
