// Checks, stopping, timers and claims.

#include "engine/model/limits.h"
#include "tests/engine/world.h"

namespace sluice::test {
namespace {

class Checks : public Scenario {
 protected:
  Checks() {
    activate_check("gate");
    given(cluster_queue("q").cpu(1).check("gate"));
    submit(unit("a").cpu(1));
  }
};

TEST_F(Checks, AUnitIsAdmittedWhenAllAreReadyAndStaysSo) {
  EXPECT_EQ(state("a"), "reserved");
  verdict("a", "gate", CheckVerdict::Ready);
  EXPECT_EQ(state("a"), "admitted");
  activate_check("added");
  given(cluster_queue("q").cpu(1).check("gate").check("added"));
  EXPECT_EQ(status("a").admission_checks[0].name, "added");
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Checks, ARetryEvictsAtOnceAndRequeuesAtTheBackAfterItsDelay) {
  submit(unit("b").cpu(1));
  run({unit_key("a"),
       op::SetCheck{{.name = "gate", .state = CheckVerdict::Retry, .requeue_after_seconds = 10}}});
  EXPECT_EQ(state("a"), "evicting AdmissionCheck");
  EXPECT_EQ(status("a").admission_checks[0].retry_count, 1);
  release("a");
  finish("b");
  pass(9s);
  EXPECT_EQ(state("a"), "pending PendingEvaluation");
  pass(1s);
  EXPECT_EQ(state("a"), "reserved");

  submit(unit("c").cpu(1));
  verdict("a", "gate", CheckVerdict::Retry);
  release("a");
  EXPECT_EQ(state("c"), "reserved");
}

TEST_F(Checks, ARejectionDeactivatesAndResumingRequeues) {
  verdict("a", "gate", CheckVerdict::Rejected);
  EXPECT_EQ(state("a"), "evicting DeactivatedDueToAdmissionCheck");
  EXPECT_TRUE((status("a").evictions == List<EvictionCount>{{"Deactivated", "AdmissionCheck", 1}}));
  release("a");
  EXPECT_EQ(state("a"), "inactive");
  run({unit_key("a"), op::Resume{}});
  EXPECT_EQ(state("a"), "reserved");
}

TEST_F(Checks, OneForAnotherFlavorDoesNotApply) {
  finish("a");
  put(flavor("g"));
  given(cluster_queue("q").cpu(1).quota("g", "cpu", "1").check("gate", {"g"}));
  for (const char* name : {"on-f", "on-g", "waits"}) submit(unit(name).cpu(1));
  EXPECT_EQ(state("on-f"), "admitted");
  EXPECT_EQ(state("on-g"), "reserved");
  EXPECT_THAT(status("waits").admission_checks, IsEmpty());
}

TEST_F(Checks, AnInactiveOneStopsItsQueue) {
  finish("a");
  run({key_of(Kind::AdmissionCheck, "gate"), op::SetCondition{{"Active", Truth::False, "Down"}}});
  submit(unit("b").cpu(1));
  EXPECT_EQ(state("b"), "pending Suspended");
  EXPECT_THAT(condition(local_queue_key("q"), "Active"), HasSubstr("False ClusterQueueIsInactive"));
  activate_check("gate");
  EXPECT_EQ(state("b"), "reserved");
}

TEST_F(Checks, StoppingCancelsAnUnadmittedReservationWithoutAnEviction) {
  run({local_queue_key("q"), op::Suspend{}});
  EXPECT_EQ(state("a"), "pending Suspended");
  EXPECT_EQ(condition(unit_key("a"), "Evicted"), "absent");
  run({local_queue_key("q"), op::Resume{}});
  remove(local_queue_key("q"));
  EXPECT_EQ(state("a"), "pending Misconfigured");
}

class Life : public Scenario {
 protected:
  Life() { given(cluster_queue("q").cpu(4).preempts()); }

  std::string set_reclaimable(std::string_view name, const List<ReclaimablePods>& pods) {
    return write_status(name, [&](UnitStatus& status) { status.reclaimable_pods = pods; });
  }
};

TEST_F(Life, DrainingEvictsAndRestartingRequeues) {
  submit(unit("a").cpu(1));
  run({key_of(Kind::ClusterQueue, "q"), op::Suspend{}});
  EXPECT_EQ(state("a"), "admitted");
  run({key_of(Kind::ClusterQueue, "q"), op::Suspend{.drain = true}});
  EXPECT_EQ(state("a"), "evicting ClusterQueueStopped");
  release("a");
  run({key_of(Kind::ClusterQueue, "q"), op::Resume{}});
  EXPECT_EQ(state("a"), "admitted");
  EXPECT_THAT(condition(unit_key("a"), "Requeued"), HasSubstr("True ClusterQueueRestarted"));
}

TEST_F(Life, ASuspendedUnitIsChargedUntilItsReleaseWhetherItIsResumedOrNot) {
  submit(unit("a").cpu(4));
  submit(unit("b").cpu(4));
  for (const Action& action :
       {Action(op::Suspend{}), Action(op::Resume{}), Action(op::Suspend{})}) {
    run({unit_key("a"), action});
    restart();
    EXPECT_EQ(state("a"), "evicting Deactivated");
    EXPECT_EQ(state("b"), "pending WaitingForQuota");
    EXPECT_EQ(reserved_cores("q"), 4);
  }
  release("a");
  EXPECT_EQ(state("a"), "inactive");
  EXPECT_EQ(state("b"), "admitted");
}

TEST_F(Life, AUnitPastItsTimeLimitIsChargedUntilItsRelease) {
  submit(unit("a").cpu(4).with([](UnitSpec& spec) { spec.maximum_execution_time_seconds = 5; }));
  submit(unit("b").cpu(4));
  pass(1h);
  EXPECT_EQ(state("b"), "pending WaitingForQuota");
  release("a");
  EXPECT_EQ(state("b"), "admitted");
}

TEST_F(Life, SuspendingCanReleaseAUnitThatNothingRuns) {
  for (const char* name : {"a", "b", "c"}) submit(unit(name).cpu(4));
  events();
  const op::Suspend and_release{.release = true};
  run({{{unit_key("a"), and_release}, {unit_key("c"), and_release}}});
  EXPECT_THAT(units_in(Phase::Inactive), ElementsAre("a", "c"));
  EXPECT_TRUE((status("a").evictions == List<EvictionCount>{{"Deactivated", "", 1}}));
  EXPECT_EQ(state("b"), "admitted");
  EXPECT_THAT(attempt({local_queue_key("q"), and_release}), HasSubstr("only a unit can"));

  run({unit_key("a"), op::Resume{}});
  finish("b");
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Life, AMessageThatWouldBeCutIsRefused) {
  submit(unit("a").cpu(1));
  const std::string longest(limits::condition_message_bytes_max, 'x');
  const auto too_long = HasSubstr("has 32769 bytes; the limit is 32768");
  EXPECT_THAT(attempt({unit_key("a"), op::Finish{.message = longest + "x"}}), too_long);
  EXPECT_THAT(attempt({unit_key("a"), op::Evict{longest + "x"}}), too_long);
  EXPECT_THAT(write_status("a",
                           [&](UnitStatus& a) {
                             a.conditions.push_back({"Evicted", Truth::True, "Why", longest + "x"});
                           }),
              too_long);
  run({unit_key("a"), op::Finish{.message = longest}});
  EXPECT_EQ(message("a"), longest);
}

TEST_F(Life, AUnitReleasedOnHoldIsNotQueued) {
  submit(unit("a").cpu(1));
  write_status("a", [](UnitStatus& a) {
    a.admission = {};
    a.conditions = {{"QuotaReserved", Truth::False, "OnHold"}};
  });
  EXPECT_EQ(state("a"), "pending OnHold");
  set("a", "QuotaReserved", Truth::False, "Pending");
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Life, ReclaimableCountsOnlyGrowWhileReserved) {
  submit(unit("a").cpu(1).pods(4));
  set_reclaimable("a", {{"main", 2}});
  EXPECT_THAT(set_reclaimable("a", {{"main", 1}}), HasSubstr("must be 2 or more"));
  EXPECT_THAT(set_reclaimable("a", {}), HasSubstr("must keep"));
  EXPECT_EQ(reserved_cores("q"), 2);
  set_reclaimable("a", {{"main", 3}});
  EXPECT_EQ(reserved_cores("q"), 1);
}

TEST_F(Life, AnOwnerMayClearReclaimablePodsOnlyBetweenReservations) {
  submit(unit("a").cpu(1).pods(4));
  set_reclaimable("a", {{"main", 2}});
  submit(unit("high").cpu(4).priority(1));
  release("a");
  EXPECT_EQ(set_reclaimable("a", {}), "ok");
  finish("high");
  EXPECT_EQ(reserved_cores("q"), 4);

  set_reclaimable("a", {{"main", 2}});
  release("a");
  EXPECT_THAT(set_reclaimable("a", {}), HasSubstr("must keep"));
  EXPECT_EQ(assignment("a"), "main=2 cpu@f");
  EXPECT_EQ(reserved_cores("q"), 2);
  finish("a");
}

TEST_F(Life, PodsThatAreNotReadyBackOffAndThenDeactivate) {
  configure({.wait_for_pods_ready = PodsReadySettings{
                 .timeout = 1min,
                 .requeuing_strategy = {.backoff_limit_count = 3, .backoff_max_seconds = 200}}});
  submit(unit("a").cpu(1));
  for (const auto backoff : {60s, 120s, 200s}) {
    pass(1min);
    ASSERT_EQ(state("a"), "evicting PodsReadyTimeout");
    release("a");
    pass(backoff - 1s);
    ASSERT_EQ(state("a"), "pending PendingEvaluation");
    pass(1s);
  }
  pass(1min);
  EXPECT_EQ(state("a"), "evicting DeactivatedDueToRequeuingLimitExceeded");
  EXPECT_FALSE(status("a").requeue_state);
}

TEST_F(Life, AUnitWhosePodsWereLateKeepsItsPlaceOnlyIfCreationCounts) {
  for (const auto& [timestamp, first] :
       {std::pair{RequeueTimestamp::Creation, "late"}, {RequeueTimestamp::Eviction, "newer"}}) {
    World world;
    world.given(cluster_queue("q").cpu(1));
    world.configure(
        {.wait_for_pods_ready = PodsReadySettings{
             .timeout = 1min,
             .requeuing_strategy = {.timestamp = timestamp, .backoff_base_seconds = 1}}});
    for (const char* name : {"late", "between", "newer"}) world.submit(unit(name).cpu(1));
    world.pass(1min);
    world.release("late");
    world.pass(10s);
    world.finish("between");
    EXPECT_THAT(world.units_in(Phase::Admitted), ElementsAre(first));
  }
}

TEST_F(Life, DrainingALocalQueueEvictsItsOwnUnitsUntilItIsResumed) {
  put(local_queue("other", "q"));
  submit(unit("a").cpu(1));
  submit(unit("b").in("other").cpu(1));
  run({local_queue_key("q"), op::Suspend{.drain = true}});
  EXPECT_EQ(state("a"), "evicting LocalQueueStopped");
  EXPECT_EQ(state("b"), "admitted");
  release("a");
  EXPECT_EQ(state("a"), "pending Suspended");
  run({local_queue_key("q"), op::Resume{}});
  EXPECT_EQ(state("a"), "admitted");
  EXPECT_THAT(condition(unit_key("a"), "Requeued"), HasSubstr("True LocalQueueRestarted"));
}

TEST_F(Life, AUnitThatWaitsForReplacementPodsIsOutOfLine) {
  submit(unit("first").cpu(4));
  submit(unit("a").cpu(1));
  set("a", "WaitingForReplacementPods", Truth::True, "PodsFailed");
  finish("first");
  EXPECT_THAT(units_in(Phase::Pending), ElementsAre("a"));
  EXPECT_EQ(live(local_queue_key("q")).pending_workloads, 0);
  set("a", "WaitingForReplacementPods", Truth::False, "PodsReady");
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Life, AQueueSaysWhyItIsNotActive) {
  const Key cluster = key_of(Kind::ClusterQueue, "new");
  const Key local = local_queue_key("new");
  put(local_queue("new", "new"));
  EXPECT_THAT(condition(local, "Active"), HasSubstr("False ClusterQueueDoesNotExist"));
  put(cluster_queue("new").quota("g", "cpu", "1").check("gate"));
  EXPECT_THAT(condition(local, "Active"), HasSubstr("False ClusterQueueIsInactive"));
  EXPECT_THAT(condition(cluster, "Active"), HasSubstr("False FlavorNotFound"));
  put(flavor("g"));
  EXPECT_THAT(condition(cluster, "Active"), HasSubstr("False AdmissionCheckNotFound"));
  put(admission_check("gate"));
  EXPECT_THAT(condition(cluster, "Active"), HasSubstr("False AdmissionCheckInactive"));
  activate_check("gate");
  for (const Key& queue : {local, cluster}) {
    EXPECT_THAT(condition(queue, "Active"), HasSubstr("True Ready"));
    run({queue, op::Suspend{}});
    EXPECT_THAT(condition(queue, "Active"), HasSubstr("False Stopped"));
  }
}

TEST_F(Life, RecoveryIsTimedFromTheFailure) {
  configure({.wait_for_pods_ready = PodsReadySettings{.timeout = 1min, .recovery_timeout = 10s}});
  submit(unit("a").cpu(1));
  set("a", "PodsReady", Truth::True, "Started");
  pass(5min);
  set("a", "PodsReady", Truth::False, "WaitForRecovery");
  pass(9s);
  EXPECT_EQ(state("a"), "admitted");
  pass(1s);
  EXPECT_EQ(status("a").evictions[0].underlying_cause, "WaitForRecovery");
}

TEST_F(Life, TimeoutsMissedWhileDownKeepTheirOrder) {
  configure({.wait_for_pods_ready = PodsReadySettings{.timeout = 1min}});
  submit(unit("z").cpu(1));
  pass(1s);
  submit(unit("a").cpu(1));
  events();
  restart(1h);
  EXPECT_THAT(events(), ElementsAre("z evicted", "a evicted"));
}

TEST_F(Life, BlockAdmissionReservesOneAtATimeAcrossQueues) {
  configure({.wait_for_pods_ready = PodsReadySettings{.block_admission = true}});
  given(cluster_queue("other").cpu(4));
  submit(unit("a").cpu(1));
  submit(unit("b").in("other").cpu(1));
  submit(unit("c").in("other").cpu(1));
  EXPECT_EQ(state("b"), "pending WaitingForPodsReady");
  set("a", "PodsReady", Truth::True, "Started");
  EXPECT_EQ(state("b"), "admitted");
  EXPECT_EQ(state("c"), "pending WaitingForPodsReady");
}

TEST_F(Life, ExecutionTimeAddsUpOverAdmissionsAndIgnoresClockJumps) {
  submit(unit("a").cpu(1).with([](UnitSpec& spec) { spec.maximum_execution_time_seconds = 100; }));
  pass(40s);
  release("a");
  jump_wall_clock(24h);
  put(unit("a").cpu(1).priority(1).with(
      [](UnitSpec& spec) { spec.maximum_execution_time_seconds = 100; }));
  pass(59s);
  jump_wall_clock(-48h);
  EXPECT_EQ(state("a"), "admitted");
  pass(1s);
  EXPECT_EQ(state("a"), "evicting DeactivatedDueToMaximumExecutionTimeExceeded");
}

TEST_F(Life, FinishedUnitsGoAfterTheirRetention) {
  submit(unit("a").cpu(1));
  finish("a");
  restart(23h);
  EXPECT_EQ(state("a"), "finished Succeeded");
  configure({.keep_finished = {}});
  pass(48h);
  EXPECT_EQ(state("a"), "finished Succeeded");
  configure({});
  EXPECT_EQ(state("a"), "gone");
}

TEST_F(Life, AFinishTimeFromAWrongClockDoesNotCutRetentionShort) {
  submit(unit("a").cpu(1));
  write_status("a", [](UnitStatus& a) {
    a.conditions = {{"Finished", Truth::True, "Succeeded", "", Timestamp(1h)}};
  });
  pass(23h);
  EXPECT_EQ(state("a"), "finished Succeeded");
}

TEST_F(Life, AnOrphanIsFinished) {
  submit(unit("a")
             .cpu(1)
             .label("kueue.x-k8s.io/job-uid", "1")
             .finalizer("kueue.x-k8s.io/resource-in-use"));
  EXPECT_EQ(state("a"), "finished OwnerNotFound");
  EXPECT_THAT(stored().at(unit_key("a"))->metadata().finalizers, IsEmpty());
}

class Claims : public Scenario {
 protected:
  Claims() { given(cluster_queue("q").cpu(2).preempts()); }

  Revision claim(std::string_view name) {
    run({unit_key(name), op::Claim{"worker", 10s}});
    return status(name).epoch;
  }
  bool renew(std::string_view name, Revision epoch) {
    return engine().renew(unit_key(name), epoch, now()).has_value();
  }
};

TEST_F(Claims, WorkersTakeAdmittedUnitsInOrderOneHolderEach) {
  submit(unit("z").cpu(1).claimable());
  submit(unit("a").cpu(1).claimable());
  submit(unit("waiting").cpu(1).claimable());
  events();
  const Operation take_next{local_queue_key("q"), op::Claim{"worker", 10s}};
  run({{take_next, take_next}});
  EXPECT_THAT(events(), ElementsAre("z claimed", "a claimed"));
  EXPECT_THAT(attempt(take_next), HasSubstr("no unit to claim"));
  EXPECT_THAT(attempt({unit_key("a"), op::Claim{"other", 10s}}), HasSubstr("claimed by worker"));
}

TEST_F(Claims, WorkersTakeTheHighestPriorityFirstAndThenTheOldest) {
  given(cluster_queue("q").cpu(10));
  for (const char* name : {"c", "b", "a"}) submit(unit(name).cpu(1).claimable());
  submit(unit("urgent").cpu(1).priority(9).claimable());
  put(unit("a").cpu(1).priority(5).claimable());
  release("c");  // Reserved anew, it keeps its place.
  events();
  const Operation take_next{local_queue_key("q"), op::Claim{"worker", 10s}};
  run({{take_next, take_next, take_next, take_next}});
  EXPECT_THAT(events(), ElementsAre("urgent claimed", "a claimed", "c claimed", "b claimed"));
}

TEST_F(Claims, AHeldQueueHandsOutNothing) {
  submit(unit("a").cpu(1).claimable());
  for (const Key& queue : {local_queue_key("q"), key_of(Kind::ClusterQueue, "q")}) {
    run({queue, op::Suspend{}});
    EXPECT_THAT(attempt({local_queue_key("q"), op::Claim{"w", 10s}}),
                HasSubstr("no unit to claim"));
    EXPECT_THAT(attempt({unit_key("a"), op::Claim{"w", 10s}}),
                HasSubstr(to_string(queue) + " is held"));
    run({queue, op::Resume{}});
  }
  EXPECT_EQ(attempt({local_queue_key("q"), op::Claim{"w", 10s}}), "ok");
}

TEST_F(Claims, TimeLimitsCountOnlyWhileAUnitIsClaimed) {
  configure({.wait_for_pods_ready = PodsReadySettings{.timeout = 1min}});
  submit(unit("a").cpu(1).claimable().with(
      [](UnitSpec& spec) { spec.maximum_execution_time_seconds = 8; }));
  pass(1h);
  const Revision epoch = claim("a");
  pass(5s);
  run({unit_key("a"), op::Release{}, {.epoch = epoch}});
  pass(1h);
  release("a");
  claim("a");
  restart(2s);
  EXPECT_EQ(state("a"), "admitted");
  pass(1s);
  EXPECT_EQ(state("a"), "evicting DeactivatedDueToMaximumExecutionTimeExceeded");
}

TEST_F(Claims, ForceRecordsNoSuccess) {
  for (const char* name : {"claimed", "failed", "never-run"}) submit(unit(name).cpu(1).claimable());
  claim("claimed");
  claim("failed");
  for (const char* name : {"claimed", "claimed", "never-run"}) {
    run({unit_key(name), op::Finish{.message = "it hangs", .force = true}});
    EXPECT_EQ(condition(unit_key(name), "Finished"), "True Stopped: Stopped by force: it hangs");
  }
  run({unit_key("failed"), op::Finish{.reason = "Failed", .force = true}});
  EXPECT_EQ(state("failed"), "finished Failed");
}

TEST_F(Claims, SuspendingDoesNotReleaseWhatAWorkerRuns) {
  submit(unit("a").cpu(1).claimable());
  claim("a");
  EXPECT_THAT(attempt({unit_key("a"), op::Suspend{.release = true}}), HasSubstr("claimed by"));
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Claims, FinishAndReleaseNeedTheEpochOrForce) {
  submit(unit("a").cpu(1).claimable());
  const Revision epoch = claim("a");
  EXPECT_THAT(attempt({unit_key("a"), op::Finish{}}), HasSubstr("give its epoch"));
  EXPECT_THAT(write_status("a", [](UnitStatus& a) { a.admission = {}; }), HasSubstr("its epoch"));
  run({unit_key("a"), op::Release{}, {.epoch = epoch}});
  claim("a");
  run({unit_key("a"), op::Finish{.force = true}});
  EXPECT_FALSE(status("a").claim);
}

TEST_F(Claims, RenewalsWriteNothingAndAnExpiryRequeuesWithBackoffUpToTheLimit) {
  submit(unit("a").cpu(1).claimable({.max_attempts = 3, .backoff = 5s}));
  const Revision epoch = claim("a");
  pass(9s);
  const Revision head = engine().head();
  EXPECT_TRUE(renew("a", epoch));
  pass(9s);
  EXPECT_EQ(engine().head(), head);
  events();
  pass(1s);
  EXPECT_THAT(events(), ElementsAre("a evicted", "a released"));
  EXPECT_FALSE(renew("a", epoch));
  EXPECT_THAT(attempt({unit_key("a"), op::Finish{}, {.epoch = epoch}}),
              HasSubstr("released since"));
  pass(5s);
  claim("a");
  pass(19s);
  EXPECT_EQ(state("a"), "pending PendingEvaluation");
  pass(1s);
  claim("a");
  pass(10s);
  EXPECT_EQ(state("a"), "finished Failed");
}

TEST_F(Claims, ARestartOrAPauseInReadingExpiresNone) {
  submit(unit("a").cpu(1).claimable());
  claim("a");
  restart(1h);
  pass(9s);
  engine().extend_claims_to(now().steady + 5s);
  pass(4s);
  EXPECT_EQ(state("a"), "admitted");
  pass(1s);
  EXPECT_EQ(state("a"), "pending PendingEvaluation");
}

TEST_F(Claims, AnUnclaimedVictimIsReleasedInTheSameTransaction) {
  submit(unit("low").cpu(2).claimable());
  const Outcome outcome = *engine().apply({{create(unit("high").cpu(2).priority(1))}}, now());
  EXPECT_EQ(outcome.changes[3].cause, Cause::Released);
  EXPECT_EQ(phase_of(*engine().find(unit_key("high"))), Phase::Admitted);
}

TEST_F(Claims, QuotaStaysChargedUntilTheHolderLetsGo) {
  submit(unit("a").cpu(1).claimable());
  submit(unit("b").cpu(1).claimable());
  const Revision epoch = claim("a");
  claim("b");
  run({unit_key("a"), op::Suspend{}});
  remove(unit_key("b"));
  EXPECT_EQ(state("b"), "evicting Deleted");
  EXPECT_EQ(reserved_cores("q"), 2);
  run({unit_key("a"), op::Release{}, {.epoch = epoch}});
  EXPECT_EQ(reserved_cores("q"), 1);
  pass(10s);
  EXPECT_EQ(state("b"), "gone");
}

TEST_F(Claims, OneFromSubmissionCoversTheWaitAndFailsOnExpiry) {
  submit(unit("first").cpu(2));
  for (const char* name : {"renewed", "abandoned"}) {
    run({unit_key(name), op::Create{unit(name).cpu(2), false, Claim{"shell", 10s}}});
  }
  const Revision epoch = status("renewed").epoch;
  pass(9s);
  finish("first");
  EXPECT_TRUE(renew("renewed", epoch));
  pass(1s);
  EXPECT_EQ(state("abandoned"), "finished Failed");
  EXPECT_EQ(state("renewed"), "admitted");
  pass(9s);
  EXPECT_EQ(state("renewed"), "finished Failed");
  EXPECT_EQ(reserved_cores("q"), 0);
}

}  // namespace
}  // namespace sluice::test
