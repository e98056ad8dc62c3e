// Cohorts, flavors and partial admission.

#include "tests/engine/world.h"

namespace sluice::test {
namespace {

class Flavors : public Scenario {
 protected:
  Flavors() { put(flavor("g")); }

  // Two cores in each of the flavors f and g.
  static QueueBuilder two_flavors(FlavorFungibility rules = {}) {
    return cluster_queue("q").cpu(2).quota("g", "cpu", "2").with([&](ClusterQueueSpec& spec) {
      spec.flavor_fungibility = rules;
    });
  }
};

using Cohorts = Scenario;

TEST_F(Cohorts, BorrowingAndLendingLimitsBothBind) {
  given(cluster_queue("x").cpu(10, {.lending = 4}).cohort("c"));
  given(cluster_queue("y").cpu(6, {.borrowing = 3}).cohort("c"));
  submit(unit("y10").in("y").cpu(10));
  submit(unit("x17").in("x").cpu(17));
  EXPECT_THAT(message("y10"), HasSubstr("maximum capacity (9)"));
  EXPECT_THAT(message("x17"), HasSubstr("maximum capacity (16)"));
  submit(unit("x8").in("x").cpu(8));
  submit(unit("y5").in("y").cpu(5));
  submit(unit("y4").in("y").cpu(4));
  EXPECT_THAT(message("y4"), HasSubstr("1 more needed"));
  submit(unit("y3").in("y").cpu(3));
  EXPECT_EQ(live(key_of(Kind::ClusterQueue, "y")).flavors_usage[0].resources[0].borrowed, 2000);
}

TEST_F(Cohorts, AnInnerCohortsLimitBindsItsQueues) {
  put(cohort("root").cpu(10));
  put(cohort("team").parent("root").cpu(1, {.borrowing = 2}));
  given(cluster_queue("q").cpu(0).cohort("team"));
  submit(unit("a").cpu(3));
  submit(unit("b").cpu(1));
  EXPECT_THAT(units_in(Phase::Admitted), ElementsAre("a"));
}

TEST_F(Cohorts, AUnitWithinItsOwnQuotaGoesBeforeAMoreUrgentBorrower) {
  given(cluster_queue("owner").cpu(2).cohort("c"));
  given(cluster_queue("guest").cpu(0).cohort("c"));
  run({{create(unit("urgent").in("guest").cpu(2).priority(9)),
        create(unit("own").in("owner").cpu(2))}});
  EXPECT_THAT(units_in(Phase::Admitted), ElementsAre("own"));
}

TEST_F(Cohorts, ABlockedStrictHeadShieldsItsQuota) {
  given(cluster_queue("owner").cpu(4).cohort("c").strict());
  given(cluster_queue("guest").cpu(0).cohort("c"));
  submit(unit("early").in("guest").cpu(2));
  submit(unit("head").in("owner").cpu(4));
  submit(unit("late").in("guest").cpu(1));
  EXPECT_EQ(state("late"), "pending WaitingForQuota");
  finish("early");
  EXPECT_THAT(units_in(Phase::Admitted), ElementsAre("head"));
}

TEST_F(Cohorts, ACycleSuspendsItsQueuesUntilItGoes) {
  given(cluster_queue("q").cpu(2).cohort("a"));
  submit(unit("running").cpu(1));
  put(cohort("a").parent("b"));
  put(cohort("b").parent("a"));
  submit(unit("new").cpu(1));
  restart();
  EXPECT_EQ(state("running"), "admitted");
  EXPECT_THAT(message("new"), HasSubstr("cycle"));
  remove(key_of(Kind::Cohort, "b"));
  EXPECT_EQ(state("new"), "admitted");
}

TEST_F(Cohorts, AStoppedQueueStillLends) {
  given(cluster_queue("idle").cpu(2).cohort("c"));
  given(cluster_queue("q").cpu(0).cohort("c"));
  run({key_of(Kind::ClusterQueue, "idle"), op::Suspend{}});
  submit(unit("a").cpu(2));
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Flavors, EachPodSetTakesTheFirstFlavorThatFits) {
  given(two_flavors());
  submit(unit("a").cpu(2).pod_set("second").cpu(1));
  EXPECT_EQ(assignment("a"), "main=1 cpu@f second=1 cpu@g");
}

TEST_F(Flavors, TaintsSelectorsAndAffinityDecideEligibility) {
  given(cluster_queue("q").cpu(100).quota("g", "cpu", "100"));
  put(flavor("f").with([](FlavorSpec& spec) {
    spec.node_labels = {{"gen", "4"}, {"zone", "a"}};
    spec.node_taints = {{"risk", "3", TaintEffect::NoSchedule},
                        {"soft", "", TaintEffect::PreferNoSchedule}};
  }));
  using enum TolerationOperator;
  const List<Toleration> any{{"", Exists}};
  const auto term = [](const char* key, Operator op, const char* value) {
    return AffinityTerm{{{key, op, {value}}}};
  };
  const std::pair<Placement, const char*> cases[] = {
      {{}, "g"},
      {{.tolerations = {{"risk", Equal, "3"}}}, "f"},
      {{.tolerations = {{"risk", Equal, "4"}}}, "g"},
      {{.tolerations = {{"risk", Exists, "", TaintEffect::NoExecute}}}, "g"},
      {{.tolerations = {{"risk", Lt, "4"}}}, "f"},
      {{.tolerations = {{"risk", Gt, "4"}}}, "g"},
      {{{{"zone", "b"}}, {}, any}, "g"},
      {{{{"rack", "7"}, {"zone", "a"}}, {}, any}, "f"},
      {{{}, {term("gen", Operator::Gt, "4")}, any}, "g"},
      {{{}, {term("gen", Operator::Gt, "4"), term("zone", Operator::NotIn, "b")}, any}, "f"},
      {{{}, {term("zone", Operator::In, "b"), term("rack", Operator::In, "7")}, any}, "f"},
  };
  for (const auto& [where, expected] : cases) {
    submit(unit("a").cpu(1).placement(where));
    EXPECT_EQ(assignment("a"), std::string("main=1 cpu@") + expected);
    remove(unit_key("a"));
  }
}

TEST_F(Flavors, AFlavorsOwnTolerationCounts) {
  const auto tainted = [](const List<Toleration>& tolerations) {
    return flavor("g").with([&](FlavorSpec& spec) {
      spec = {.node_taints = {{"spot", "yes", TaintEffect::NoExecute}}, .tolerations = tolerations};
    });
  };
  put(tainted({}));
  given(cluster_queue("q").quota("g", "cpu", "1"));
  submit(unit("a").cpu(1));
  EXPECT_THAT(message("a"), HasSubstr("untolerated taint spot=yes:NoExecute in flavor g"));
  put(tainted({{"spot", TolerationOperator::Exists}}));
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Flavors, UnitsWithManyDifferentSelectorsKeepTheirOrder) {
  given(cluster_queue("q").cpu(1));
  for (int i = 0; i < 100; ++i) {
    submit(unit("u" + std::to_string(i)).cpu(1).placement({{{"host", std::to_string(i)}}}));
  }
  for (int i = 0; i < 100; ++i) {
    ASSERT_THAT(units_in(Phase::Admitted), ElementsAre("u" + std::to_string(i)));
    finish("u" + std::to_string(i));
  }
}

TEST_F(Flavors, FungibilityChoosesBetweenBorrowingPreemptingAndTheNextFlavor) {
  using enum FlavorSearch;
  using enum FlavorPreference;
  // The flavor f can be had by borrowing, and g by preempting.
  const auto choice = [](FlavorFungibility rules) {
    World world;
    world.put(flavor("g"));
    world.put(cohort("c").cpu(10));
    world.given(cluster_queue("q").quota("g", "cpu", "2").cohort("c"));
    world.submit(unit("low").cpu(2));
    world.given(two_flavors(rules).cpu(0).cohort("c").preempts());
    world.submit(unit("high").cpu(2).priority(1));
    return world.state("low") == "admitted" ? world.assignment("high") : "preempts";
  };
  EXPECT_EQ(choice({}), "main=1 cpu@f");
  EXPECT_EQ(choice({TryNextFlavor, TryNextFlavor, BorrowingOverPreemption}), "main=1 cpu@f");
  EXPECT_EQ(choice({TryNextFlavor, TryNextFlavor, PreemptionOverBorrowing}), "preempts");
  EXPECT_EQ(choice({TryNextFlavor, MayStopSearch}), "preempts");
}

TEST_F(Flavors, ReclaimingRanksAbovePreemptingOnesOwn) {
  given(two_flavors().cohort("c").preempts().reclaims());
  given(cluster_queue("guest").quota("g", "cpu", "0").cohort("c"));
  submit(unit("own").cpu(2));
  submit(unit("borrower").in("guest").cpu(2));
  submit(unit("high").cpu(2).priority(1));
  EXPECT_THAT(units_in(Phase::Evicting), ElementsAre("borrower"));
}

TEST_F(Flavors, AScanThatStoppedAtADeadEndGoesOn) {
  given(cluster_queue("q").cpu(3).quota("g", "cpu", "1"));
  submit(unit("a").cpu(1).pod_set("large").cpu(3));
  EXPECT_EQ(assignment("a"), "main=1 cpu@g large=1 cpu@f");
}

TEST_F(Flavors, TheLastTryTakesAFittingFlavorThatRankedLower) {
  using enum FlavorSearch;
  put(cohort("c").with(
      [](CohortSpec& spec) { add_quota(spec.resource_groups, "g", "cpu", "1", {}); }));
  given(two_flavors({TryNextFlavor, TryNextFlavor, FlavorPreference::PreemptionOverBorrowing})
            .quota("g", "cpu", "0")
            .cohort("c"));
  submit(unit("leaving").cpu(2));
  run({unit_key("leaving"), op::Evict{}});
  // The quota of f is on its way back and needs no borrowing, so it ranks first, yet cannot be had.
  submit(unit("next").cpu(1));
  EXPECT_EQ(assignment("next"), "main=1 cpu@g");
}

TEST_F(Flavors, PartialAdmissionTakesTheMostPodsThatFitAndNeverGrows) {
  given(cluster_queue("q").cpu(7));
  submit(unit("other").cpu(2));
  submit(unit("elastic").cpu(1).pods(20, 3));
  finish("other");
  EXPECT_EQ(assignment("elastic"), "main=5 cpu@f");
  run({unit_key("elastic"), op::SetReclaimable{{"main", 15}}});
  EXPECT_EQ(reserved_cores("q"), 5);
  run({unit_key("elastic"), op::SetReclaimable{{"main", 16}}});
  EXPECT_EQ(reserved_cores("q"), 4);
}

TEST_F(Flavors, AUnitThatMayShrinkIsTooLargeOnlyIfItsFewestPodsAre) {
  given(cluster_queue("q").cpu(4));
  submit(unit("other").cpu(4));
  submit(unit("elastic").cpu(1).pods(6, 2));
  submit(unit("huge").cpu(1).pods(6, 5));
  EXPECT_EQ(state("elastic"), "pending WaitingForQuota");
  EXPECT_THAT(message("elastic"), HasSubstr("2 more needed"));
  EXPECT_EQ(state("huge"), "pending ExceedsMaxQuota");
}

TEST_F(Flavors, SeveralPodSetsShrinkEachTowardItsOwnMinimum) {
  const auto pair = [](const char* name) {
    return unit(name).cpu(1).pods(5, 2).pod_set("other").cpu(1).pods(9, 3);
  };
  given(cluster_queue("q").cpu(5));
  submit(pair("least"));
  EXPECT_EQ(assignment("least"), "main=2 cpu@f other=3 cpu@f");
  given(cluster_queue("q").cpu(13));
  submit(pair("between"));
  EXPECT_EQ(assignment("between"), "main=3 cpu@f other=5 cpu@f");
  given(cluster_queue("q").cpu(17));
  submit(pair("waiting"));
  EXPECT_EQ(reserved_cores("q"), 13);
}

TEST_F(Flavors, PreemptingAtFullSizeBeatsFittingAtASmallerOne) {
  given(cluster_queue("q").cpu(4).preempts());
  submit(unit("low").cpu(2));
  submit(unit("elastic").cpu(1).pods(4, 1).priority(1));
  release("low");
  EXPECT_EQ(assignment("elastic"), "main=4 cpu@f");
}

}  // namespace
}  // namespace sluice::test
