#include <atomic>
#include <thread>

#include "tests/storage/fixture.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using Reading = StoreTest;
using Numbers = std::vector<std::uint64_t>;

Numbers revisions_in(const storage::ObjectHistory& history) {
  Numbers revisions;
  for (const auto& past : history.changes) revisions.push_back(number(past.change.revision()));
  return revisions;
}

Numbers revisions_in(const storage::JournalPage& page) {
  Numbers revisions;
  for (const auto& transaction : page.transactions) {
    for (const Change& change : transaction.changes) revisions.push_back(number(change.revision()));
  }
  return revisions;
}

TEST_F(Reading, EveryKeptRevisionIsRightWhateverWasFoldedTrimmedOrLost) {
  for (int round = 0; round < 40; ++round) {
    const Revision earlier = head();
    commit_random(3);
    if (random_() % 2 == 0) must(store_->fold());
    if (random_() % 4 == 0) trim_to(earlier);
    if (random_() % 8 == 0) must(store_->compact());
    if (random_() % 8 == 0) stop();
    if (!store_ || random_() % 4 == 0) open();
    ASSERT_EQ(store_->head().revision, head());
    ASSERT_NO_FATAL_FAILURE(expect_all_kept(snapshot())) << "round " << round;
  }
}

TEST_F(Reading, ASnapshotOutlastsCommitsAndTrimming) {
  commit_random(20);
  stop();
  open();
  storage::Snapshot early = snapshot();
  commit_random(20);
  trim_to(head());
  must(store_->compact());
  EXPECT_EQ(early.floor(), Revision{});
  expect_all_kept(std::move(early));
}

TEST_F(Reading, RevisionsOutsideTheKeptOnesAreExpired) {
  commit_random(3);
  const Revision trimmed = head();
  commit_random(3);
  trim_to(trimmed);
  for (const Revision revision : {Revision{number(trimmed) - 1}, next(head())}) {
    EXPECT_TRUE(refused(snapshot().page({}, revision), Code::Expired, "is not kept"));
    EXPECT_TRUE(refused(snapshot().changes({}, revision, head()), Code::Expired));
    EXPECT_TRUE(refused(snapshot().applied({"", {1, 1}}, revision), Code::Expired));
  }
}

TEST_F(Reading, PagesOfOneRevisionAddUpWhileTheStoreMovesOn) {
  commit_random(30);
  const Revision at = head();
  State listed;
  std::optional<Key> from;
  do {
    commit_random(5);
    must(store_->fold());
    const auto page = must(snapshot().page({.kind = Kind::Unit}, at, from, 2));
    ASSERT_LE(page.objects.size(), 2U);
    for (const ObjectPtr& object : page.objects) {
      ASSERT_TRUE(listed.emplace(object->key(), *object).second);
    }
    from = page.next;
  } while (from);
  EXPECT_TRUE(listed == expected_at(at));
}

TEST_F(Reading, APageKeepsToItsKindAndNamespace) {
  for (const char* ns : {"a", "ab", "b"}) add(unit("x").in_namespace(ns).object());
  add(local_queue("x", "q").in_namespace("a").object());
  commit();
  const auto count = [&](const Filter& filter) {
    return must(snapshot().page(filter, head())).objects.size();
  };
  EXPECT_EQ(count({.kind = Kind::Unit, .ns = "a"}), 1U);
  EXPECT_EQ(count({.kind = Kind::Unit}), 3U);
  EXPECT_EQ(count({.ns = "a"}), 2U);
  EXPECT_EQ(count({.fields = {{Field::Name, "x", true}}}), 0U);
}

TEST_F(Reading, APageThatMatchesNothingStillEnds) {
  for (int index = 0; index < 21'000; ++index) submit(std::to_string(index));
  commit();
  const auto page = must(snapshot().page({.queue = "elsewhere"}, head()));
  EXPECT_TRUE(page.objects.empty() && page.next);
}

TEST_F(Reading, ChangesShowAnObjectEnteringAndLeavingASelector) {
  submit("a");
  relabel("a", "red");
  set_status("a");
  relabel("a", "blue");
  set_status("a");
  commit();
  const Filter red{.labels = must(parse_label_selector("team=red"))};
  const auto page = must(snapshot().changes(red, {}, head()));
  EXPECT_EQ(revisions_in(page), (Numbers{2, 3, 4}));
  EXPECT_EQ(page.reached, head());
}

TEST_F(Reading, APageOfChangesEndsWithAWholeTransaction) {
  for (int index = 1; index <= 1800; ++index) {
    submit(std::to_string(index));
    if (index % 600 == 0) end_transaction();
  }
  commit();
  EXPECT_EQ(must(snapshot().changes({}, {}, head())).reached, Revision{1200});
  EXPECT_EQ(revisions_in(must(snapshot().changes({}, Revision{599}, Revision{601}))),
            (Numbers{600, 601}));
}

TEST_F(Reading, SmallChangesOfALargeObjectMakeShortPages) {
  submit("large", std::string(limits::mib, 'x'));
  for (int changes = 0; changes < 20; ++changes) {
    end_transaction();
    set_status("large");
  }
  commit();
  EXPECT_EQ(must(snapshot().changes({}, {}, head())).transactions.size(), 4U);
  EXPECT_EQ(must(snapshot().history(unit_key("large"))).changes.size(), 4U);
}

TEST_F(Reading, HistoryPagesBackThroughEveryObjectOfAName) {
  submit("a");
  const Revision first = commit();
  submit("ab");
  set_status("a");
  remove("a");
  end_transaction({.principal = "admin"});
  submit("a");
  set_status("a");
  commit();

  const auto newest = must(snapshot().history(unit_key("a"), {}, 3));
  EXPECT_EQ(revisions_in(newest), (Numbers{4, 5, 6}));
  EXPECT_TRUE(newest.more);
  EXPECT_EQ(newest.changes[0].principal, "admin");
  EXPECT_EQ(newest.changes[0].time, time_of(Revision{4}));
  const auto oldest = must(snapshot().history(unit_key("a"), Revision{4}, 3));
  EXPECT_EQ(revisions_in(oldest), (Numbers{1, 3}));
  EXPECT_FALSE(oldest.more);
  trim_to(first);
  EXPECT_EQ(revisions_in(must(snapshot().history(unit_key("a"), Revision{5}))), (Numbers{3, 4}));
}

TEST_F(Reading, ATimeGivesTheLastTransactionBeforeIt) {
  for (int index = 1; index <= 60; ++index) {
    change_any();
    if (index % 2 == 0) end_transaction();
    if (index % 6 == 0) commit();
  }
  trim_to(Revision{12});
  for (std::uint64_t second = 12; second < 64; ++second) {
    EXPECT_EQ(number(must(snapshot().revision_at(time_of(Revision{second})))),
              std::min<std::uint64_t>(second - second % 2, 60));
  }
  EXPECT_TRUE(refused(snapshot().revision_at(time_of(Revision{11})), Code::Expired));
}

TEST_F(Reading, AClientLearnsWhichTransactionsWereAppliedAndTheirResults) {
  const Uid client{7, 7};
  submit("old");
  const Revision seen = commit();
  submit("a");
  end_transaction({"", client, 1}, {{Effect::Created, change(head()).object}});
  submit("b");
  end_transaction({"", {8, 8}, 2}, {{Effect::Created, change(head()).object}});
  remove("a");
  end_transaction({"", client, 3}, {{Effect::Unchanged, change(seen).object},
                                    {Effect::Deleted, change(head()).object}});
  commit();
  trim_to(seen);
  open();

  EXPECT_EQ(must(snapshot().applied({"", client}, seen)).size(), 2U);
  EXPECT_TRUE(refused(snapshot().applied({"other", client}, seen), Code::Expired));
  const auto applied = must(snapshot().applied({"", client, 2}, seen));
  ASSERT_TRUE(applied.size() == 1 && applied[0].results.size() == 2);
  EXPECT_TRUE(applied[0].sequence == 3 && applied[0].revision == head());
  EXPECT_TRUE(*applied[0].results[0].object == *change(seen).object);
  EXPECT_TRUE(*applied[0].results[1].object == *change(head()).object);
  EXPECT_EQ(applied[0].results[1].effect, Effect::Deleted);
}

TEST_F(Reading, ReadsAreWholeBesideCommitsFoldsAndTrims) {
  options_.retention.bytes_max = 16 * limits::kib;
  open();
  std::atomic<bool> done = false;
  std::thread maintenance([&] {
    while (!done)
      EXPECT_TRUE(store_->fold() && store_->trim(start) && store_->write_high_water_mark());
  });
  std::thread reader([&] {
    while (!done) {
      // A scan at the head checks the objects against the journal's digest.
      storage::Snapshot now = snapshot();
      EXPECT_TRUE(now.scan({}, now.head(), [](const ObjectPtr&) { return Result<>(); }));
      EXPECT_TRUE(now.changes({}, now.floor(), now.head()));
    }
  });
  commit_random(300);
  done = true;
  maintenance.join();
  reader.join();
  expect_all_kept(snapshot());
}

using Trimming = StoreTest;

TEST_F(Trimming, TheHeadStaysWhenDeletionsAreTrimmed) {
  submit("a");
  submit("b");
  commit();
  remove("a");
  remove("b");
  trim_to(commit());
  must(store_->compact());
  open();
  EXPECT_EQ(store_->head().revision, Revision{4});
  submit("a");
  commit();
  expect_all_kept(snapshot());
}

TEST_F(Trimming, TheHeadStaysWhereverTheTrimmingOfDeletionsIsInterrupted) {
  bool interrupted = true;
  for (std::uint64_t calls = 0; interrupted; ++calls) {
    start_afresh();
    open();
    for (int index = 1; index <= 198; ++index) submit(std::to_string(index));
    commit();
    for (const char* name : {"1", "2", "3"}) remove(name);
    commit();
    disk_.fail_after(calls);
    std::ignore = store_->trim(start + 48h).and_then([&] { return store_->compact(); });
    kill();
    interrupted = disk_.has_failed();
    disk_.lose_power();

    open();
    ASSERT_EQ(store_->head().revision, Revision{201}) << calls;
    EXPECT_TRUE(interrupted || store_->floor().revision == Revision{201});
    submit("next");
    EXPECT_EQ(commit(), Revision{202});
    storage::Snapshot recovered = snapshot();
    EXPECT_TRUE(state_of(recovered, head()) == expected_at(head()));
  }
}

TEST_F(Trimming, AWatchNeverSeesACreationWithoutTheDeletionBeforeIt) {
  submit("a");
  const Revision seen = commit();
  remove("a");
  const Revision deleted = commit();
  submit("a");
  commit();
  trim_to(seen);
  EXPECT_EQ(revisions_in(must(snapshot().changes({}, seen, head()))), (Numbers{2, 3}));
  trim_to(deleted);
  EXPECT_TRUE(refused(snapshot().changes({}, seen, head()), Code::Expired));
}

TEST_F(Trimming, ItIsDueOnlyWhenHistoryIsOld) {
  EXPECT_FALSE(store_->trim_due());
  submit("a");
  commit();
  const Timestamp due = store_->trim_due().value();
  EXPECT_TRUE(due > start + 24h && due < start + 25h);
  must(store_->trim(start + 24h));
  EXPECT_EQ(store_->floor().revision, Revision{});
  must(store_->trim(due));
  EXPECT_EQ(store_->floor().revision, head());
  EXPECT_FALSE(store_->trim_due());
}

TEST_F(Trimming, DiskUseFallsBackToItsBoundAfterAFailedTrim) {
  options_.retention.bytes_max = limits::mib;
  open();
  std::string noise(256 * limits::kib, 0);
  const auto churn = [&] {
    for (char& byte : noise) byte = static_cast<char>(random_());
    submit("large", noise);
    remove("large");
    commit();
  };
  for (int round = 0; round < 100; ++round) churn();
  disk_.fail_after(0);
  EXPECT_TRUE(refused(store_->trim(start), Code::Io));
  disk_.mend();
  open();
  EXPECT_GT(disk_.disk()->size(data()), 25 * limits::mib);

  // Each trim also drops the files that RocksDB was still moving at an earlier one.
  for (int round = 0; round < 20; ++round) {
    churn();
    while (store_->trim_due() == Timestamp{}) must(store_->trim(start));
  }
  EXPECT_LE(store_->head().bytes - store_->floor().bytes, limits::mib);
  EXPECT_LT(disk_.disk()->size(data()), 8 * limits::mib);
  expect_all_kept(snapshot());
}

}  // namespace
}  // namespace sluice::test
