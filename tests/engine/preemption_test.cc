#include "tests/engine/world.h"

namespace sluice::test {
namespace {

using Preempting = Scenario;

void release_all_victims(World& world) {
  for (int rounds = 0; !world.units_in(Phase::Evicting).empty(); ++rounds) {
    ASSERT_LT(rounds, 50) << "evictions do not stop";
    for (const std::string& name : world.units_in(Phase::Evicting)) world.release(name);
  }
}

TEST_F(Preempting, TakesTheLowestAndNewestAndNamesThePreemptor) {
  given(cluster_queue("q").cpu(3).preempts());
  submit(unit("lowest").cpu(1).priority(1));
  submit(unit("old").cpu(1).priority(2));
  submit(unit("young").cpu(1).priority(2));
  events();
  submit(unit("high").cpu(2).priority(3));
  EXPECT_THAT(events(),
              ElementsAre("high created", "lowest preempted", "young preempted", "high holdTaken"));
  EXPECT_THAT(condition(unit_key("young"), "Preempted"),
              ::testing::MatchesRegex(
                  "True InClusterQueue: Preempted to accommodate a workload .UID: [-0-9a-f]+, "
                  "JobUID: UNKNOWN. due to prioritization in the ClusterQueue; preemptor path: /q; "
                  "preemptee path: /q"));
  EXPECT_THAT(message("high"), HasSubstr("2 more needed. Pending the preemption of 2 workload(s)"));
  EXPECT_EQ(reserved_cores("q"), 3);
}

TEST(LargePreemption, IsNeverSplit) {
  World world({.cascade_changes_max = 1});
  world.given(cluster_queue("q").cpu(20).preempts());
  for (int i = 0; i < 20; ++i) world.submit(unit("u" + std::to_string(i)).cpu(1));
  const Transaction submission{{create(unit("high").cpu(20).priority(1))}};
  const Outcome outcome = *world.engine().apply(submission, world.now());
  ASSERT_EQ(outcome.changes.size(), 22);
  EXPECT_EQ(outcome.changes.back().cause, Cause::HoldTaken);
}

TEST_F(Preempting, NobodyIsEvictedInVainAndNeedlessVictimsAreSpared) {
  given(cluster_queue("q").cpu(6).preempts());
  submit(unit("tiny").cpu(1).priority(0));
  submit(unit("large").cpu(3).priority(1));
  submit(unit("peer").cpu(2).priority(5));
  submit(unit("too-big").cpu(5).priority(5));
  EXPECT_THAT(units_in(Phase::Evicting), IsEmpty());
  submit(unit("three").cpu(3).priority(5));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("large"));
}

TEST_F(Preempting, AnOlderUnitTakesANewerOfEqualPriorityIfThePolicySaysSo) {
  given(cluster_queue("q").cpu(3).preempts(PreemptionPolicy::LowerOrNewerEqualPriority));
  submit(unit("first").cpu(2));
  submit(unit("big").cpu(3));
  submit(unit("newer").cpu(1));
  EXPECT_THAT(units_in(Phase::Evicting), IsEmpty());
  finish("first");
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("newer"));
}

TEST_F(Preempting, TwoQueuesReclaimAtOnceWithoutPassingTheQuota) {
  given(cluster_queue("a").cpu(2).cohort("all"));
  given(cluster_queue("b").cpu(2).cohort("all").reclaims());
  given(cluster_queue("c").cpu(2).cohort("all").reclaims());
  submit(unit("a1").in("a").cpu(3));
  submit(unit("a2").in("a").cpu(3));
  on_change = [&](const Change&) {
    EXPECT_LE(reserved_cores("a") + reserved_cores("b") + reserved_cores("c"), 6);
  };
  run({{create(unit("b1").in("b").cpu(2)), create(unit("c1").in("c").cpu(2))}});
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("a1", "a2"));
  release_all_victims(*this);
  EXPECT_THAT(units_in(Phase::Admitted), ElementsAre("b1", "c1"));
}

TEST(Reclaiming, TheNewestGoFirstEvenWithinOneInstantAndAfterARestart) {
  for (const auto& [restarts, cpu_each] : {std::pair{false, 40}, {true, 40}, {true, 1}}) {
    World world;
    world.given(cluster_queue("a").cpu(40).cohort("c"));
    world.given(cluster_queue("b").cpu(40).cohort("c").reclaims());
    std::vector<std::string> newest;
    for (int i = 99; i >= 50; --i) world.submit(unit("u" + std::to_string(i)).in("a").cpu(1));
    for (int i = 50; i < 60; ++i) newest.push_back("u" + std::to_string(i));
    if (restarts) world.restart();
    for (int i = 0; i < 40; i += cpu_each) {
      world.submit(unit("owner" + std::to_string(i)).in("b").cpu(cpu_each));
    }
    EXPECT_EQ(world.units_in(Phase::Evicting), newest);
  }
}

TEST(Reclaiming, AHoldKeepsFreedQuotaFromTheVictimThatStoppedFirst) {
  for (const auto wait : {&World::pass, &World::restart}) {
    World world;
    world.given(cluster_queue("o").cpu(4).cohort("c").reclaims());
    world.given(cluster_queue("x").cpu(0).cohort("c"));
    world.submit(unit("x1").in("x").cpu(2).priority(10));
    world.submit(unit("x2").in("x").cpu(2).priority(10));
    world.submit(unit("owner").in("o").cpu(4));
    EXPECT_THAT(world.units_in(Phase::Evicting), ElementsAre("x1", "x2"));
    world.events();
    world.release("x1");
    (world.*wait)(30s);
    world.release("x2");
    EXPECT_THAT(world.events(), ElementsAre("x1 released", "x2 released", "owner admitted"));
  }
}

TEST_F(Preempting, AMoreUrgentUnitTakesAHoldAndEvictsNobodyMore) {
  given(cluster_queue("q").cpu(2).preempts());
  submit(unit("low").cpu(2));
  submit(unit("mid").cpu(2).priority(1));
  events();
  submit(unit("high").cpu(2).priority(2));
  release("low");
  EXPECT_THAT(events(), ElementsAre("high created", "mid holdEnded", "high holdTaken",
                                    "low released", "high admitted"));
  EXPECT_EQ(state("mid"), "pending WaitingForQuota");
}

TEST_F(Preempting, AHoldEndsWhenItsHolderOrItsQueueNoLongerQualifies) {
  const std::function<void(World&)> ends[] = {
      [](World& w) {
        w.run({unit_key("high"), op::Suspend{}});
      },
      [](World& w) { w.put(unit("high").cpu(3).priority(1)); },
      [](World& w) {
        w.run({local_queue_key("q"), op::Suspend{}});
      },
      [](World& w) {
        w.run({key_of(Kind::ClusterQueue, "q"), op::Delete{}});
      },
      [](World& w) { w.given(cluster_queue("q").cpu(1).preempts()); },
      [](World& w) { w.given(cluster_queue("q").quota("f", "memory", "1")); },
  };
  for (const auto& end : ends) {
    World world;
    world.given(cluster_queue("q").cpu(2).preempts());
    world.submit(unit("low").cpu(2));
    world.submit(unit("high").cpu(2).priority(1));
    ASSERT_TRUE(world.status("high").hold);
    end(world);
    EXPECT_FALSE(world.status("high").hold) << &end - ends;
    EXPECT_EQ(world.state("low"), "evicting Preempted");
  }
}

TEST_F(Preempting, WhileBorrowingNeedsItsPolicyAndThreshold) {
  const auto guest = [](BorrowWithinCohort rule) {
    return cluster_queue("q").cpu(0).cohort("c").reclaims().with(
        [&](ClusterQueueSpec& spec) { spec.preemption.borrow_within_cohort = rule; });
  };
  put(cohort("c").cpu(2));
  given(cluster_queue("other").cpu(0).cohort("c"));
  submit(unit("low").in("other").cpu(2).priority(5));
  given(guest({}));
  submit(unit("high").cpu(2).priority(9));
  given(guest({PreemptionPolicy::LowerPriority, 4}));
  EXPECT_EQ(state("low"), "admitted");
  given(guest({PreemptionPolicy::LowerPriority, 5}));
  EXPECT_THAT(condition(unit_key("low"), "Preempted"), HasSubstr("InCohortReclaimWhileBorrowing"));
}

TEST_F(Preempting, WhenBorrowingFindsNoSetItTriesAgainWithoutBorrowing) {
  given(
      cluster_queue("q").cpu(4).cohort("c").preempts().reclaims().with([](ClusterQueueSpec& spec) {
        spec.preemption.borrow_within_cohort = {PreemptionPolicy::LowerPriority};
      }));
  given(cluster_queue("other").cpu(0).cohort("c"));
  submit(unit("own").cpu(2));
  submit(unit("urgent-guest").in("other").cpu(2).priority(9));
  submit(unit("whole").cpu(4).priority(1));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("own", "urgent-guest"));
  EXPECT_THAT(condition(unit_key("urgent-guest"), "Preempted"), HasSubstr("InCohortReclamation"));
}

TEST_F(Preempting, AUnitPreemptsOnceUntilItsTreeGetsAnInput) {
  given(cluster_queue("q").cpu(2).preempts());
  given(cluster_queue("elsewhere").cpu(1));
  submit(unit("low").cpu(2));
  submit(unit("high").cpu(2).priority(1));
  // It loses its hold without an input, and the victim comes back.
  set("high", "Requeued", Truth::False, "Paused");
  release("low");
  set("high", "Requeued", Truth::True, "Resumed");
  restart();
  submit(unit("unrelated").in("elsewhere").cpu(1));
  EXPECT_EQ(state("low"), "admitted");
  submit(unit("input").cpu(9));
  EXPECT_EQ(state("low"), "evicting Preempted");
}

TEST_F(Preempting, AReleaseDeadlineEndsTheWaitForAnAbsentOwner) {
  given(cluster_queue("q").cpu(1).preempts().annotation("sluice/release-deadline", "30s"));
  submit(unit("low").cpu(1));
  submit(unit("high").cpu(1).priority(1));
  restart(20s);
  pass(9s);
  EXPECT_EQ(state("high"), "pending WaitingForPreemptedWorkloads");
  pass(1s);
  EXPECT_EQ(state("high"), "admitted");
}

TEST_F(Preempting, AMinimumRunTimeSparesAUnitUntilItIsOver) {
  submit(unit("low").cpu(1));
  given(cluster_queue("q").cpu(1).preempts().annotation("sluice/minimum-run-time", "1m"));
  submit(unit("high").cpu(1).priority(1));
  restart(30s);
  pass(29s);
  EXPECT_EQ(state("low"), "admitted");
  pass(1s);
  EXPECT_EQ(state("low"), "evicting Preempted");
}

TEST_F(Preempting, AMinimumRunTimeThatIsOverOrRemovedSparesNobody) {
  given(cluster_queue("q").cpu(2).preempts().annotation("sluice/minimum-run-time", "1m"));
  submit(unit("old").cpu(1));
  pass(1min);
  submit(unit("young").cpu(1));
  attempt({{{unit_key("old"), op::Finish{}}}, true});
  submit(unit("high").cpu(1).priority(1));
  submit(unit("higher").cpu(1).priority(1));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("old"));
  write_definition(key_of(Kind::ClusterQueue, "q"),
                   [](Definition& q) { q.metadata.annotations = {}; });
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("old", "young"));
}

class FairSharingOn : public Scenario {
 protected:
  FairSharingOn() { configure({.fair_sharing = FairSharingSettings{}}); }

  void submit_many(const std::string& queue, int count, int cores = 1) {
    for (int i = 0; i < count; ++i) submit(unit(queue + std::to_string(i)).in(queue).cpu(cores));
  }
};

TEST_F(FairSharingOn, PreemptsUntilSharesFollowTheWeights) {
  put(cohort("c").cpu(8));
  given(cluster_queue("a").cpu(0).cohort("c").reclaims());
  given(cluster_queue("b").cpu(0).cohort("c").reclaims().weight("3"));
  submit_many("a", 8);
  submit_many("b", 8);
  EXPECT_THAT(condition(unit_key("a7"), "Preempted"), HasSubstr("InCohortFairSharing"));
  release_all_victims(*this);
  EXPECT_EQ(reserved_cores("a"), 2);
  EXPECT_EQ(reserved_cores("b"), 6);
  EXPECT_EQ(live(key_of(Kind::ClusterQueue, "b")).fair_sharing->weighted_share, 250);
}

TEST_F(FairSharingOn, TheSecondStrategyIsWhatLetsALargeVictimGo) {
  put(cohort("c").cpu(4));
  given(cluster_queue("a").cpu(0).cohort("c"));
  given(cluster_queue("b").cpu(0).cohort("c").reclaims());
  configure({.fair_sharing = FairSharingSettings{{ShareStrategy::LessThanOrEqualToFinalShare}}});
  submit_many("a", 1, 4);
  submit_many("b", 1);
  EXPECT_EQ(state("a0"), "admitted");
  configure({.fair_sharing = FairSharingSettings{}});
  EXPECT_EQ(state("a0"), "evicting Preempted");
}

TEST_F(FairSharingOn, TheSecondStrategyAloneNeedsAShareBelowTheVictims) {
  put(cohort("c").cpu(4));
  given(cluster_queue("a").cpu(0).cohort("c"));
  given(cluster_queue("b").cpu(0).cohort("c").reclaims());
  configure({.fair_sharing = FairSharingSettings{{ShareStrategy::LessThanInitialShare}}});
  submit_many("a", 1, 4);
  submit(unit("as-large").in("b").cpu(4));
  EXPECT_EQ(state("a0"), "admitted");
  submit(unit("smaller").in("b").cpu(3));
  EXPECT_EQ(state("a0"), "evicting Preempted");
}

TEST_F(FairSharingOn, NotBorrowingWhatOneAsksForComesBeforeALowerShare) {
  put(flavor("g"));
  put(cohort("c").with(
      [](CohortSpec& spec) { add_quota(spec.resource_groups, "g", "memory", "10", {}); }));
  given(cluster_queue("owner").cpu(1).quota("g", "memory", "0").cohort("c"));
  given(cluster_queue("guest").cpu(0).cohort("c").weight("100"));
  submit(unit("hog").in("owner").request("memory", "10"));
  run({{create(unit("guests").in("guest").cpu(1)), create(unit("owners").in("owner").cpu(1))}});
  EXPECT_THAT(units_in(Phase::Pending), ElementsAre("guests"));
}

TEST_F(FairSharingOn, OnEqualSharesACohortLosesAUnitBeforeAQueueAndThenTheNewestGoes) {
  put(cohort("inner").parent("root"));
  given(cluster_queue("nested").cpu(0).cohort("inner"));
  given(cluster_queue("a").cpu(0).cohort("root"));
  given(cluster_queue("b").cpu(0).cohort("root"));
  given(cluster_queue("owner").cpu(3).cohort("root").reclaims());
  for (const char* queue : {"nested", "b", "a"}) submit_many(queue, 1);
  submit(unit("first").in("owner").cpu(1));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("nested0"));
  submit(unit("second").in("owner").cpu(1));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("a0", "nested0"));
  release("nested0");
  pass(1s);
  const auto& inner = stored().at(key_of(Kind::Cohort, "inner"))->status_as<CohortStatus>();
  EXPECT_EQ(inner.fair_sharing->weighted_share, 0);
}

TEST(ExtremeWeights, EvictionsStop) {
  for (const char* weight : {"0", "10000000"}) {
    World world;
    world.configure({.fair_sharing = FairSharingSettings{}, .keep_finished = {}});
    world.put(cohort("c").cpu(8));
    for (const std::string queue : {"a", "b"}) {
      world.given(cluster_queue(queue).cpu(0).cohort("c").reclaims().weight(weight));
      for (int i = 0; i < 4; ++i) world.submit(unit(queue + std::to_string(i)).in(queue).cpu(2));
    }
    release_all_victims(world);
    world.pass(3s);
    EXPECT_EQ(world.reserved_cores("b"), 4);
    EXPECT_EQ(world.engine().next_deadline(), std::nullopt);
  }
}

class UsageSharing : public Scenario {
 protected:
  UsageSharing() {
    configure(
        {.admission_fair_sharing = AdmissionFairSharingSettings{1h, 1h}, .keep_finished = {}});
    given(cluster_queue("q").cpu(4).preempts().with([](ClusterQueueSpec& spec) {
      spec.admission_scope = {AdmissionMode::UsageBasedAdmissionFairSharing};
    }));
    put(local_queue("other", "q"));
  }

  double consumed(std::string_view queue) {
    const Decimals used = live(local_queue_key(queue))
                              .fair_sharing->admission_fair_sharing_status->consumed_resources;
    return used.empty() ? 0 : to_double(used[0].value);
  }
};

TEST_F(UsageSharing, TheQueueThatUsedLessGoesFirstWhateverThePriority) {
  submit(unit("heavy").cpu(4).priority(9));
  submit(unit("urgent").cpu(4).priority(9));
  submit(unit("modest").in("other").cpu(4));
  restart();
  events();
  finish("heavy");
  EXPECT_EQ(events()[1], "modest admitted");
}

TEST(UsageWeights, DecideWhoHasUsedLess) {
  for (const auto& [weight, first] : {std::pair{"1", "after-gpu"}, {"10", "after-cpu"}}) {
    World world;
    world.configure({.admission_fair_sharing =
                         AdmissionFairSharingSettings{1h, 1h, {{"gpu", Quantity{weight}}}}});
    world.given(cluster_queue("q").cpu(4).quota("f", "gpu", "1").with([](ClusterQueueSpec& spec) {
      spec.admission_scope = {AdmissionMode::UsageBasedAdmissionFairSharing};
    }));
    world.put(local_queue("other", "q"));
    world.submit(unit("cpus").cpu(4));
    world.submit(unit("gpus").in("other").request("gpu", "1"));
    world.submit(unit("after-cpu").cpu(4));
    world.submit(unit("after-gpu").in("other").cpu(4));
    world.finish("gpus");
    world.finish("cpus");
    EXPECT_THAT(world.units_in(Phase::Admitted), ElementsAre(first));
  }
}

TEST_F(UsageSharing, ConsumptionTakesAPenaltyThenFollowsUsageThenDecaysToRest) {
  submit(unit("a").cpu(4));
  EXPECT_EQ(consumed("q"), 2);
  pass(1h);
  EXPECT_EQ(consumed("q"), 3);
  finish("a");
  pass(1h);
  EXPECT_EQ(consumed("q"), 1.5);
  pass(40h);
  EXPECT_EQ(engine().next_deadline(), std::nullopt);
}

TEST_F(UsageSharing, VictimsComeFromTheQueueThatUsedMore) {
  submit(unit("heavy").cpu(3).priority(2));
  submit(unit("light").in("other").cpu(1));
  submit(unit("high").in("other").cpu(1).priority(3));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("heavy"));
}

TEST_F(Preempting, AUnitWhoseVictimsAreEvictedAlreadyHoldsTheirQuota) {
  given(cluster_queue("q").cpu(2).preempts());
  for (const char* name : {"a", "b"}) {
    submit(unit(name).cpu(1));
    run({unit_key(name), op::Evict{}});
  }
  submit(unit("equal").cpu(2));
  EXPECT_FALSE(status("equal").hold);
  submit(unit("large").cpu(2).priority(1));
  EXPECT_TRUE(status("large").hold);
  events();
  release("a");
  release("b");
  EXPECT_THAT(events(), ElementsAre("a released", "b released", "large admitted"));
}

TEST_F(Preempting, UnderFairSharingAHoldOfEqualPriorityYieldsToALowerShare) {
  configure({.fair_sharing = FairSharingSettings{}});
  put(cohort("root").cpu(12));
  put(cohort("y").parent("root"));
  for (const std::string name : {"a", "b", "c", "x"}) {
    put(cohort("c" + name).parent("y").with([&](CohortSpec& spec) {
      if (name == "x") spec.parent_name = "root";
      spec.fair_sharing = FairSharing{Quantity{name == "x" ? "0.5" : name == "c" ? "2" : "1"}};
    }));
    QueueBuilder queue = cluster_queue(name).cohort("c" + name).cpu(0);
    given(name == "x" ? queue : queue.reclaims(PreemptionPolicy::LowerPriority));
  }
  for (int i = 0; i < 12; ++i) {
    const std::string queue = i < 6 ? "x" : "b";
    submit(unit(queue + "-low" + std::to_string(i)).in(queue).cpu(1).priority(-1));
  }
  for (int i = 0; i < 6; ++i) {
    for (const std::string queue : {"a", "b", "c", "x"}) {
      submit(unit(queue + std::to_string(i)).in(queue).cpu(1).priority(100));
    }
  }
  const std::vector<std::string> victims = units_in(Phase::Evicting);
  EXPECT_EQ(std::ranges::count_if(victims, [](const auto& name) { return name[0] == 'b'; }), 4);
  for (const std::string& name : victims) release(name);
  EXPECT_THAT((std::vector{reserved_cores("a"), reserved_cores("b"), reserved_cores("c")}),
              ElementsAre(2, 2, 4));
}

}  // namespace
}  // namespace sluice::test
