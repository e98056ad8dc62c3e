#include <set>

#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

using Reading = ServiceTest;

TEST_F(Reading, AnObjectAsOfARevisionOrATime) {
  const Revision before = head();
  const Revision admitted = commit(create(unit("a").cpu(1))).revision;
  executor.pass(10s);
  const Timestamp running = executor.now().wall;
  executor.pass(10s);
  commit(finish("a"));

  EXPECT_EQ(phase_of(*run(get(unit_key("a"), admitted)).value()), Phase::Admitted);
  EXPECT_EQ(phase_of(*run(get(unit_key("a"), running)).value()), Phase::Admitted);
  EXPECT_EQ(run(get(unit_key("a"), before)).code(), Code::NotFound);
  EXPECT_EQ(run(get(unit_key("a"), next(head()))).code(), Code::Expired);
}

TEST_F(Reading, LiveCountersAreAheadOfTheStoredOnes) {
  commit(create(unit("a").cpu(1)));
  commit(create(unit("b").cpu(1)));
  const Answer<ObjectPtr> stored;
  session->call(api::Get{key_of(Kind::ClusterQueue, "q")}, stored, service::Counters::Stored);
  EXPECT_LT(run(stored).value()->status_as<QueueStatus>().admitted_workloads, 2);
  EXPECT_EQ(books().admitted_workloads, 2);
}

TEST_F(Reading, PagesShowOneRevisionWhateverChangesBetweenThem) {
  commit(many_units("u", 25));
  api::ListPage request{.filter = units(), .limit = 10};
  std::set<std::string> names;
  std::vector<std::size_t> sizes;
  do {
    const api::Page page = run(list(request)).value();
    for (const ObjectPtr& object : page.objects) names.insert(object->key().name.str());
    sizes.push_back(page.objects.size());
    request.as_of = page.revision;
    request.from = page.next;
    const std::string round = std::to_string(sizes.size() + 5);
    commit({{erase("u" + round), create(unit("z" + round))}});
  } while (request.from);
  EXPECT_THAT(sizes, ElementsAre(10, 10, 5));
  EXPECT_EQ(names.size(), 25U);
  EXPECT_EQ(*names.rbegin(), "u9");
}

TEST_F(Reading, AFilterThatMatchesLittleTakesSeveralShortPages) {
  commit(many_units("u", 5000));
  commit(create(unit("wanted").label("rare", "yes")));
  api::ListPage request{{.labels = parse_label_selector("rare").value()}};
  const api::Page first = run(list(request)).value();
  EXPECT_THAT(first.objects, IsEmpty());

  request.as_of = first.revision;
  request.from = first.next.value();
  const api::Page second = run(list(request)).value();
  EXPECT_EQ(second.objects.at(0)->key(), unit_key("wanted"));
  EXPECT_EQ(second.next, std::nullopt);

  const Filter by_name{.ns = "default", .fields = {{Field::Name, "wanted"}}};
  EXPECT_EQ(run(list({by_name})).value().objects.size(), 1U);
}

TEST_F(Reading, HistoryNamesEachCauseAndWhoActed) {
  commit(create(unit("a").cpu(1)));
  submit(finish("a"));
  const Answer<api::HistoryPage> history;
  session->call(api::History{unit_key("a")}, history);
  std::vector<Cause> causes;
  for (const api::HistoryEntry& past : run(history).value().entries) {
    causes.push_back(past.change.cause);
    EXPECT_EQ(past.principal, past.change.cause == Cause::Admitted ? "" : "tester");
  }
  EXPECT_THAT(causes, ElementsAre(Cause::Created, Cause::Admitted, Cause::Finished));
}

TEST_F(Reading, ABackupHoldsUpNoWrite) {
  const Revision before = commit(create(unit("a"))).revision;
  executor.hold(Lane::Backup);
  const Answer<api::BackupReceipt> backup;
  session->call(api::Backup{directory / "backup"}, backup);
  commit(create(unit("b")));
  EXPECT_FALSE(backup.came());
  executor.hold(Lane::Backup, false);
  EXPECT_GE(run(backup).value().revision, before);
}

}  // namespace
}  // namespace sluice::test
