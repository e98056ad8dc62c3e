#include "tests/net/service/fixture.h"

namespace sluice::test {
namespace {

using Waiting = ServiceTest;

TEST_F(Waiting, EndsWithTheFirstVersionThatMeetsTheGoal) {
  commit({{create(unit("a").cpu(4)), create(unit("b").cpu(4))}});
  const auto admitted = wait("b", Phase::Admitted);
  const auto reserved = wait("b", Phase::Reserved);
  const auto flagged = wait("b", api::ConditionGoal{"Flag"});
  const auto deleted = wait("a", api::DeletionGoal{});
  executor.pass(1h);
  EXPECT_FALSE(admitted.came() || reserved.came() || flagged.came() || deleted.came());

  submit(erase("a"));
  submit(set_flag("b", Truth::True));
  commit(set_flag("b", Truth::False));
  EXPECT_TRUE(admitted.ok() && reserved.ok() && deleted.ok());
  EXPECT_TRUE(is_true(conditions_of(*flagged.value()), "Flag"));
}

TEST_F(Waiting, EndsWhenTheGoalCanNoLongerBeMet) {
  commit({{create(unit("ran")), create(unit("a").cpu(5)), create(unit("b").cpu(5))}});
  const auto finished = wait("a", Phase::Admitted);
  const auto deleted = wait("b", Phase::Admitted);
  commit({{finish("ran"), finish("a"), erase("b")}});
  EXPECT_EQ(finished.code(), Code::Conflict);
  EXPECT_EQ(deleted.code(), Code::NotFound);
  EXPECT_EQ(run(wait("missing", Phase::Admitted)).code(), Code::NotFound);
  EXPECT_TRUE(run(wait("ran", Phase::Admitted)).ok());
}

TEST_F(Waiting, TimesOutOnTimeOrWhenCancelled) {
  commit(create(unit("a").cpu(5)));
  const auto brief = wait("a", Phase::Admitted, 5s);
  const Answer<ObjectPtr> cancelled;
  const auto ticket = session->wait({unit_key("a"), Phase::Admitted, Duration::max()}, cancelled);
  executor.pass(5s - 1us);
  EXPECT_FALSE(brief.came());
  executor.pass(1us);
  EXPECT_EQ(brief.code(), Code::Timeout);
  EXPECT_FALSE(cancelled.came());
  session->cancel(ticket);
  EXPECT_EQ(run(cancelled).code(), Code::Timeout);
}

class Claiming : public ServiceTest {
 protected:
  static Answer<Receipt> claim(Session& worker, const Key& key = local_queue_key("q"),
                               std::optional<Duration> timeout = {}) {
    Answer<Receipt> answer;
    worker.claim({key, {"worker", 10s}, timeout}, 7, answer);
    return answer;
  }
  static ObjectPtr claimed(const Answer<Receipt>& answer) {
    return answer.value().results.at(0).object;
  }
  ObjectPtr take_a_job() {
    commit(create(unit("job").claimable()));
    return claimed(run(claim(*session)));
  }
  Answer<Phase> renew(const ObjectPtr& job) {
    Answer<Phase> answer;
    session->call(api::Renew{job->key(), job->status_as<UnitStatus>().epoch}, answer);
    return run(answer);
  }
  Answer<Phase> attach(Session& holder, const ObjectPtr& job) {
    Answer<Phase> answer;
    holder.call(api::Renew{job->key(), job->status_as<UnitStatus>().epoch, true}, answer);
    return run(answer);
  }
  bool is_claimed() {
    return static_cast<bool>(run(get(unit_key("job"))).value()->status_as<UnitStatus>().claim);
  }
};

TEST_F(Claiming, WorkersAreServedInTheOrderInWhichTheyCame) {
  const auto first = claim(*session);
  std::optional<Session> leaver(std::in_place, *service, service::SessionOptions{});
  claim(*leaver);
  const auto second = claim(*session);
  leaver.reset();

  submit({{create(unit("a").claimable()), create(unit("b").claimable())}});
  const auto newcomer = claim(*session, local_queue_key("q"), 0s);
  EXPECT_EQ(claimed(run(first))->key(), unit_key("a"));
  EXPECT_EQ(claimed(second)->key(), unit_key("b"));
  EXPECT_EQ(newcomer.code(), Code::Timeout);
}

TEST_F(Claiming, ANamedUnitIsWaitedForUntilItIsAdmitted) {
  commit({{create(unit("a").cpu(4)), create(unit("job").cpu(4).claimable())}});
  const auto named = run(claim(*session, unit_key("job")));
  EXPECT_FALSE(named.came());
  commit(finish("a"));
  EXPECT_EQ(claimed(named)->status_as<UnitStatus>().claim->holder, "worker");
}

TEST_F(Claiming, WhatCanNeverBeClaimedIsRefusedAtOnce) {
  commit(create(unit("plain")));
  EXPECT_EQ(run(claim(*session, local_queue_key("missing"))).code(), Code::NotFound);
  EXPECT_TRUE(run(claim(*session, unit_key("plain"))).code());
  const Answer<Receipt> without_lease;
  session->claim({local_queue_key("q"), {"worker", 0s}}, 0, without_lease);
  EXPECT_EQ(run(without_lease).code(), Code::Invalid);

  const auto orphaned = claim(*session);
  commit({{erase("plain"), {local_queue_key("q"), op::Delete{}}}});
  EXPECT_EQ(orphaned.code(), Code::NotFound);
}

TEST_F(Claiming, AWorkerThatReconnectsFindsItsClaimAndLeavesNoneWaiting) {
  const Uid client{1, 2};
  const Revision since = head();
  Session older(*service, {.client = client});
  claim(older);
  const auto unserved = claim(older);
  commit(create(unit("a").claimable()));

  Session newer(*service, {.client = client});
  commit(create(unit("b").claimable()));
  const Answer<std::vector<storage::ClientTransaction>> applied;
  newer.applied_since(since, applied);
  ASSERT_EQ(run(applied).value().size(), 1U);
  EXPECT_EQ(applied.value()[0].sequence, 7U);
  EXPECT_EQ(applied.value()[0].results.at(0).object->key(), unit_key("a"));
  EXPECT_EQ(unserved.code(), Code::Unavailable);
}

TEST_F(Claiming, RenewalsWriteNothingAndWithoutThemTheUnitGoesToTheNextWorker) {
  const ObjectPtr job = take_a_job();
  const auto next_worker = claim(*session);
  executor.pass(3s);
  const Revision before = head();
  for (int count = 0; count < 10; ++count) {
    ASSERT_TRUE(renew(job).ok());
    executor.pass(9s);
  }
  EXPECT_EQ(head(), before);

  executor.pass(5s);
  EXPECT_EQ(claimed(next_worker)->key(), job->key());
  EXPECT_EQ(renew(job).code(), Code::Conflict);
}

TEST_F(Claiming, AnAttachedClaimLastsUntilALeaseAfterItsLastSessionHasEnded) {
  const ObjectPtr job = take_a_job();
  std::optional<Session> first(std::in_place, *service, service::SessionOptions{});
  std::optional<Session> second(std::in_place, *service, service::SessionOptions{});
  ASSERT_TRUE(attach(*first, job).ok());
  ASSERT_TRUE(attach(*second, job).ok());
  first.reset();
  ASSERT_TRUE(renew(job).ok());
  executor.pass(1h);
  second.reset();
  executor.pass(9s);
  EXPECT_TRUE(is_claimed());
  executor.pass(2s);
  EXPECT_FALSE(is_claimed());
}

TEST_F(Claiming, TheNextClaimOnAUnitIsNotAttached) {
  const ObjectPtr job = take_a_job();
  ASSERT_TRUE(attach(*session, job).ok());
  commit(Operation{job->key(), op::Release{.force = true}});
  ASSERT_TRUE(renew(claimed(run(claim(*session)))).ok());
  EXPECT_EQ(attach(*session, job).code(), Code::Conflict);
  executor.pass(11s);
  EXPECT_FALSE(is_claimed());
}

TEST_F(Claiming, NoLeaseEndsBecauseTheServerWasFrozen) {
  const ObjectPtr job = take_a_job();
  executor.stall(1min);
  executor.run_until_idle();
  EXPECT_TRUE(renew(job).ok());
}

TEST_F(Claiming, NoLeaseEndsWhileTheDiskHangs) {
  const ObjectPtr job = take_a_job();
  executor.hold(Lane::Commit);
  submit(create(unit("a")));
  executor.pass(1min);
  executor.hold(Lane::Commit, false);
  executor.run_until_idle();
  EXPECT_TRUE(renew(job).ok());
}

TEST_F(Claiming, ADiskThatIsMerelySlowDoesNotKeepADeadWorkersClaimAlive) {
  take_a_job();
  for (int count = 0; count < 24; ++count) {
    executor.hold(Lane::Commit);
    submit(create(flavor("f" + std::to_string(count))));
    executor.pass(500ms);
    executor.hold(Lane::Commit, false);
    executor.run_until_idle();
  }
  EXPECT_FALSE(run(get(unit_key("job"))).value()->status_as<UnitStatus>().claim);
}

TEST_F(Claiming, ARestartGivesAFullLease) {
  take_a_job();
  crash();
  executor.stall(1h);
  start();
  executor.pass(9s);
  EXPECT_EQ(phase("job"), Phase::Admitted);
  executor.pass(1500ms);
  EXPECT_NE(phase("job"), Phase::Admitted);
}

}  // namespace
}  // namespace sluice::test
