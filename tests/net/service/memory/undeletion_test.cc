// Undeletions read the journal off the loop, while other sessions go on.

#include "tests/net/service/memory/fixture.h"

namespace sluice::test {
namespace {

class Undeleting : public OnDiskTest {
 protected:
  Operation deleted(std::string_view name) {
    return {unit_key(name), op::Undelete{commit(erase(name)).results[0].object->metadata().uid}};
  }

  void commit_elsewhere(const Operation& operation) {
    const Answer<Receipt> answer;
    Session other(*service, {.principal = "other"});
    other.submit({{operation}}, 0, answer);
    run(answer).value();
  }

  std::vector<std::string> deletions(bool with_expired = false) {
    const Answer<api::DeletionPage> page;
    session->call(api::Deletions{.with_expired = with_expired}, page);
    std::vector<std::string> found;
    for (const api::HistoryEntry& entry : run(page).value().entries) {
      found.push_back(entry.change.key().name.str() + " " + entry.principal.str());
    }
    return found;
  }
};

TEST_F(Undeleting, AUnitOnDiskComesBackWhole) {
  finish_on_disk("a");
  const Operation undeletion = deleted("a");
  let_go();
  restart();
  EXPECT_EQ(commit(undeletion).results[0].effect, Effect::Created);
  let_go();
  restart();
  EXPECT_EQ(commit(undeletion).results[0].effect, Effect::Unchanged);
  const ObjectPtr found = run(get(unit_key("a"))).value();
  EXPECT_EQ(payload_of(found), large('p'));
  EXPECT_EQ(result_in(found), large('r'));
  EXPECT_THAT(names(), ElementsAre("a"));
}

TEST_F(Undeleting, TheStateThatACallerGivesIsIgnored) {
  const ObjectPtr pending = commit(create(unit("a").cpu(9))).results[0].object;
  commit(finish("a"));
  commit(erase("a"));
  commit({unit_key("a"), op::Undelete{pending->metadata().uid, pending}});
  EXPECT_EQ(phase("a"), Phase::Finished);
}

TEST_F(Undeleting, ADependencyThatHasGoneToDiskIsFound) {
  commit(create(unit("first")));
  commit(
      create(unit("a").with([](UnitSpec& spec) { spec.start = StartRule{.after = {"first"}}; })));
  const Operation undeletion = deleted("a");
  commit(finish("first"));
  let_go();
  restart();
  commit(undeletion);
  EXPECT_EQ(phase("a"), Phase::Admitted);
}

TEST_F(Undeleting, LaterRequestsWaitBehindIt) {
  commit(create(unit("a")));
  const Operation undeletion = deleted("a");
  executor.hold(Lane::Read);
  const Answer<Receipt> back = submit(undeletion);
  const Answer<Receipt> finished = run(submit(finish("a")));
  EXPECT_FALSE(finished.came());
  executor.hold(Lane::Read, false);
  executor.run_until_idle();
  EXPECT_TRUE(back.ok() && finished.ok());
}

TEST_F(Undeleting, AnObjectThatGoesWhileItIsLookedUpStillComesBack) {
  const Uid uid = commit(create(unit("a"))).results[0].object->metadata().uid;
  finish_on_disk("slow");
  // The journal is read at once, and then the transaction waits for the other unit.
  executor.hold(Lane::Commit);
  const Answer<Receipt> back =
      run(submit({{{unit_key("a"), op::Undelete{uid}}, {unit_key("slow"), op::Require{}}}}));
  Session other(*service, {.principal = "other"});
  other.submit({{erase("a")}}, 0, Answer<Receipt>());
  executor.hold(Lane::Commit, false);
  EXPECT_EQ(run(back).value().results[0].effect, Effect::Created);
}

TEST_F(Undeleting, ARaceCannotTakeAnOutcomeBack) {
  commit(create(unit("a")));
  const Operation undeletion = deleted("a");
  finish_on_disk("slow");
  executor.hold(Lane::Commit);
  const Answer<Receipt> late = run(submit({{undeletion, {unit_key("slow"), op::Require{}}}}));
  Session other(*service, {.principal = "other"});
  const Answer<Receipt> early;
  other.submit({{undeletion, finish("a"), erase("a")}}, 0, early);
  executor.run_until_idle();
  executor.hold(Lane::Commit, false);
  EXPECT_TRUE(run(late).ok() && early.ok());
  EXPECT_EQ(phase("a"), Phase::Finished);
}

TEST_F(Undeleting, ATransactionBringsBackNoMoreThanARequestCouldCarry) {
  Transaction all;
  for (int i = 0; i < 17; ++i) {
    const std::string name = "u" + std::to_string(i);
    commit(
        create(unit(name).with([](UnitSpec& spec) { spec.payload = std::string(1 << 20, 'p'); })));
    all.operations.push_back(deleted(name));
  }
  EXPECT_EQ(run(submit(all)).code(), Code::TooLarge);
  EXPECT_THAT(names(), IsEmpty());
}

TEST_F(Undeleting, TheListHasTheBeginningOfEachDeletionAndExpiriesOnlyIfAsked) {
  finish_on_disk("old");
  executor.pass(24h + 1min);
  commit(create(unit("done").in_namespace("team")));
  commit({unit_key("done", "team"), op::Finish{}});
  let_go();
  commit_elsewhere({key_of(Kind::Namespace, "team"), op::Delete{}});
  let_go();
  EXPECT_THAT(deletions(), ElementsAre("team other", "done "));
  EXPECT_THAT(deletions(/*with_expired=*/true), ElementsAre("old ", "team other", "done "));
}

}  // namespace
}  // namespace sluice::test
