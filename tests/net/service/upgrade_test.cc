// The stores of tests/releases, whose README says how to add one.

#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "storage/codec/json/objects.h"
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

  // Of a store that no server has open.
  std::vector<nlohmann::json> journal() {
    const auto store = storage::Store::open(store_options).value();
    storage::Snapshot snapshot = store->snapshot().value();
    std::vector<nlohmann::json> changes;
    for (Revision reached = snapshot.floor(); reached < snapshot.head();) {
      const storage::JournalPage page = snapshot.changes({}, reached, snapshot.head()).value();
      for (const auto& [time, origin, made] : page.transactions) {
        for (const Change& change : made) {
          changes.push_back(
              {{"time", format_timestamp(time, 6)},
               {"principal", origin.principal.str()},
               {"type", to_string(change.type)},
               {"cause", to_string(change.cause)},
               {"object", nlohmann::json::parse(to_string(codec::to_json(*change.object)))}});
        }
      }
      reached = page.reached;
    }
    return changes;
  }

  // Beside the queue "q".
  void create_every_kind_and_phase() {
    commit({{upsert(settings({.keep_finished = 48h})), create(priority_class("high", 100)),
             create(cohort("lab").cpu(1)), create(admission_check("gate"))}});
    commit({key_of(Kind::AdmissionCheck, "gate"),
            op::SetCondition{{.type = "Active", .status = Truth::True, .reason = "Running"}}});
    commit(working_queue(cluster_queue("side").cpu(3, {.borrowing = 0}).cohort("lab").preempts()));
    commit(working_queue(cluster_queue("gated").cpu(1).check("gate")));
    for (const Key& key :
         {key_of(Kind::PriorityClass, "batch"), Key{Kind::Lease, "default", "lock"},
          Key{Kind::Event, "default", "news"}}) {
      commit(create(make_object(key).definition));
    }
    for (const char* name : {"finished", "deleted", "inactive"}) {
      commit(create(unit(name).in("side").label("team", "a").annotation("note", "caf\u00e9")));
    }
    commit({{finish("finished"), erase("deleted"), {unit_key("inactive"), op::Suspend{}}}});
    commit({unit_key("inactive"), op::Release{}});
    commit(create(unit("reserved").in("gated").request("cpu", "500m")));
    commit(create(unit("claimed").in("side").cpu(1).priority(200).claimable()));
    commit({unit_key("claimed"), op::Claim{"worker", 1h}});
    commit(create(unit("evicting").in("side").cpu(1).pods(2, 1).finalizer("example.com/keep")));
    commit(create(unit("preemptor").in("side").cpu(2).priority_class("high")));
  }

  void expect_every_kind_and_phase() {
    std::set<Kind> kinds;
    std::set<Phase> phases;
    for (const ObjectPtr& each : run(list({})).value().objects) {
      kinds.insert(each->kind());
      if (each->kind() == Kind::Unit) phases.insert(phase_of(*each));
    }
    EXPECT_GE(kinds.size(), 12U);
    EXPECT_GE(phases.size(), 6U);
  }
};

// A later release may add fields.
void expect_all_of(const std::string& lines, const std::vector<nlohmann::json>& journal) {
  std::istringstream stream(lines);
  std::size_t count = 0;
  for (std::string line; std::getline(stream, line); ++count) {
    const nlohmann::json then = nlohmann::json::parse(line).flatten();
    nlohmann::json now = journal.at(count).flatten();
    for (const auto& [path, value] : then.items()) EXPECT_EQ(now[path], value) << path << line;
  }
  EXPECT_EQ(count, journal.size());
}

// Part of it is in the tables, and part only in the log.
TEST_F(Upgrade, DISABLED_KeepAStoreOfThisRelease) {
  const fs::path kept = fs::path(SLUICE_RELEASES) / SLUICE_RELEASE;
  ASSERT_FALSE(fs::exists(kept / "data")) << kept << " has a store already";
  create_every_kind_and_phase();
  for (const char* name : {"running1", "running2", "older"}) commit(create(unit(name).cpu(2)));
  service->drain();
  ASSERT_TRUE(run(stopped).ok());
  crash();
  start();
  commit(create(unit("newer").cpu(2)));
  commit(create(unit("urgent").cpu(2).priority(1)));
  executor.pass(2s);
  expect_every_kind_and_phase();
  write_file(kept / "identities.txt", identities());
  crash();

  for (const auto& [path, bytes] : files_in(store_options.directory)) {
    if (bytes.empty() || path.find("/OPTIONS-") != std::string::npos) continue;  // Never read.
    write_file(kept / "data" / fs::relative(path, store_options.directory), bytes);
  }
  std::string lines;
  for (const nlohmann::json& change : journal()) lines += change.dump() + '\n';
  write_file(kept / "journal.jsonl", lines);
}

TEST_F(Upgrade, TheStoreOfEveryReleaseOpensWholeAndItsUnitsKeepTheirPlaces) {
  ASSERT_TRUE(fs::exists(SLUICE_RELEASES "/0.1.0/data"));
  for (const fs::directory_entry& release : fs::directory_iterator(SLUICE_RELEASES)) {
    if (!release.is_directory()) continue;
    const fs::path& kept = release.path();
    SCOPED_TRACE(kept);
    crash();
    store_options.directory = directory / kept.filename().string();
    fs::copy(kept / "data", store_options.directory, fs::copy_options::recursive);
    expect_all_of(read_file(kept / "journal.jsonl"), journal());
    start();
    ASSERT_TRUE(service->health().ready()) << stopped.message();

    EXPECT_EQ(identities(), read_file(kept / "identities.txt"));
    expect_every_kind_and_phase();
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
