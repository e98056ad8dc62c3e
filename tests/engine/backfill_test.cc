#include "engine/model/annotations.h"
#include "tests/engine/asking.h"

namespace sluice::test {
namespace {

class Backfill : public Scenario {
 protected:
  static QueueBuilder backfilling(std::string_view order = "arrival") {
    return cluster_queue("q").annotation(annotation::backfill, order);
  }
  static UnitBuilder expecting(std::string_view name, std::string_view duration) {
    return unit(name).annotation(annotation::expected_duration, duration);
  }

  std::vector<std::string> admitted() const { return units_in(Phase::Admitted); }
  Explanation about(std::string_view name) { return explain(*this, unit_key(name)); }
  std::string notes(std::string_view name) {
    std::string all;
    for (const Text& note : about(name).notes) all += note.str() + "\n";
    return all;
  }

  // "wide in 1m40s", as the explanation of any waiting unit of the scope has it.
  std::string plan(std::string_view asker) {
    const Box<BackfillPlan> told = about(asker).plan;
    if (!told) return "none";
    return told->unit.name.str() + " in " +
           (told->start ? format_duration(*told->start - now().wall) : "an unknown time");
  }

  // Of 10 CPUs 4 are free, and 2 will be spare when `wide` starts in 100 s.
  void given_a_plan(std::string_view order = "arrival") {
    given(backfilling(order).cpu(10));
    submit(limited("running", 100).cpu(6));
    submit(limited("wide", 50).cpu(8));
  }

  void given_two_teams() {
    given(cluster_queue("a").cohort("lab").cpu(4));
    given(cluster_queue("b").cohort("lab").cpu(4));
    submit(limited("first", 100).in("b").cpu(1));
    submit(limited("wide", 100).in("a").cpu(8));
  }
};

TEST_F(Backfill, AUnitPassesIfItEndsInTimeOrTakesWhatIsSpare) {
  given_a_plan();
  submit(limited("late", 101).cpu(3));
  submit(limited("spare", 1000).cpu(2));
  submit(limited("beyond-spare", 1000).cpu(1));
  submit(limited("in-time", 100).cpu(2));
  EXPECT_THAT(admitted(), ElementsAre("in-time", "running", "spare"));
  EXPECT_EQ(state("late"), "pending WaitingForQuota");

  pass(99s);
  finish("in-time");
  finish("running");
  EXPECT_THAT(admitted(), ElementsAre("spare", "wide"));
}

TEST_F(Backfill, TheOthersAreTriedByArrivalOrShortestFirstWithinAPriority) {
  for (const auto& [order, winner] : {std::pair("arrival", "older"), {"shortest", "shorter"}}) {
    World world;
    world.given(backfilling(order).cpu(10));
    world.submit(limited("running", 100).cpu(6));
    world.run({{create(unit("wide").cpu(8)), create(limited("low", 1).cpu(3).priority(-1)),
                create(limited("older", 90).cpu(3)), create(limited("shorter", 10).cpu(3))}});
    EXPECT_THAT(world.units_in(Phase::Admitted), testing::UnorderedElementsAre("running", winner));
  }
}

TEST_F(Backfill, ALimitCountsBeforeAnExpectedDuration) {
  given_a_plan();
  submit(limited("both", 200).annotation(annotation::expected_duration, "10s").cpu(3));
  submit(expecting("expected", "10s").cpu(3));
  EXPECT_THAT(admitted(), ElementsAre("expected", "running"));
}

TEST_F(Backfill, UnitsWithoutATimeEndLastAndTakeOnlyWhatIsSpare) {
  given(backfilling().cpu(10));
  submit(unit("open").cpu(4));
  submit(unit("wide").cpu(9));
  EXPECT_EQ(plan("wide"), "wide in an unknown time");
  submit(unit("open-too").cpu(2));
  submit(unit("open-spare").cpu(1));
  submit(expecting("very-long", "9999h").cpu(2));
  EXPECT_THAT(admitted(), ElementsAre("open", "open-spare", "very-long"));
}

TEST_F(Backfill, AUnitThatHasOutrunItsTimeIsPlannedToEndNow) {
  given(backfilling().cpu(10));
  submit(expecting("overdue", "10s").cpu(6));
  submit(unit("wide").cpu(10));
  pass(1h);
  submit(limited("brief", 1).cpu(1));
  EXPECT_EQ(plan("brief"), "wide in 0s");
  EXPECT_THAT(admitted(), ElementsAre("overdue"));
}

TEST_F(Backfill, AUnitThatCanNeverFitGetsNoPlanAndBlocksNobody) {
  given(backfilling().cpu(4).strict());
  submit(unit("huge").cpu(5));
  submit(unit("small").cpu(1));
  EXPECT_EQ(state("small"), "admitted");
  EXPECT_EQ(plan("huge"), "none");
}

TEST_F(Backfill, AHigherPriorityTakesThePlanOver) {
  given_a_plan();
  submit(limited("urgent", 1000).cpu(3).priority(1));
  submit(limited("urgent-wide", 10).cpu(10).priority(1));
  EXPECT_EQ(state("urgent"), "admitted");
  EXPECT_EQ(plan("wide"), "urgent-wide in 16m40s");
}

TEST_F(Backfill, ThePlanHoldsOnlyTheResourcesAndTheFlavorThatItNeeds) {
  given(backfilling()
            .cpu(4)
            .quota("f", "memory", "4")
            .quota("g", "cpu", "4")
            .quota("g", "memory", "4"));
  put(flavor("g"));
  submit(limited("on-f", 200).cpu(3));
  submit(limited("on-g", 100).cpu(3));
  submit(unit("wide").cpu(4));
  EXPECT_THAT(about("wide").plan->unit.flavors, ElementsAre("g"));
  submit(unit("one").cpu(1));
  submit(unit("two").cpu(1));
  submit(unit("memory").request("memory", "4"));
  submit(unit("more-memory").request("memory", "4"));
  EXPECT_THAT(admitted(), ElementsAre("memory", "more-memory", "on-f", "on-g", "one"));
  EXPECT_EQ(assignment("one"), "main=1 cpu@f");
}

TEST_F(Backfill, OnACohortItKeepsTheTurnOfAUnitThatMustBorrow) {
  put(cohort("lab").annotation(annotation::backfill, "arrival"));
  given_two_teams();
  submit(limited("long", 200).in("b").cpu(1));
  submit(limited("short", 50).in("b").cpu(1));
  EXPECT_THAT(admitted(), ElementsAre("first", "short"));
  finish("short");
  finish("first");
  EXPECT_THAT(admitted(), ElementsAre("wide"));
}

TEST_F(Backfill, WithoutItAnExplanationNamesThoseThatPassAndTheCure) {
  given_two_teams();
  EXPECT_THAT(notes("wide"), testing::Not(HasSubstr("passing")));
  submit(limited("long", 200).in("b").cpu(1));
  EXPECT_THAT(notes("wide"), HasSubstr("Others keep passing it"));
  EXPECT_THAT(notes("wide"), HasSubstr("give cohort lab the annotation sluice/backfill=arrival"));

  put(cohort("lab").annotation(annotation::backfill, "arrival"));
  EXPECT_THAT(notes("wide"), testing::Not(HasSubstr("passing")));
  EXPECT_EQ(plan("wide"), "wide in 3m20s");
}

TEST_F(Backfill, AUnitThatAwaitsItsChecksCountsFromItsReservation) {
  activate_check("gate");
  given(backfilling().cpu(4).check("gate"));
  submit(limited("reserved", 100).cpu(3));
  pass(30s);
  submit(unit("wide").cpu(4));
  submit(limited("long", 71).cpu(1));
  submit(limited("short", 70).cpu(1));
  EXPECT_THAT(units_in(Phase::Reserved), ElementsAre("reserved", "short"));
}

TEST_F(Backfill, TheFirstUnitPreemptsRatherThanWaits) {
  given(backfilling().cpu(4).preempts());
  submit(limited("low", 100).cpu(3));
  submit(limited("high", 500).cpu(4).priority(1));
  submit(limited("short", 1).cpu(1));
  EXPECT_EQ(state("low"), "evicting Preempted");
  pass(10s);
  release("low");
  EXPECT_THAT(admitted(), ElementsAre("high"));
  EXPECT_EQ(plan("short"), "low in 8m20s");
}

TEST_F(Backfill, ALaterUnitPreemptsOnlyIfThatCannotDelayThePlan) {
  given(backfilling().cpu(4).preempts());
  submit(limited("high", 100).cpu(2).priority(9));
  submit(limited("low", 50).cpu(2));
  submit(unit("wide").cpu(4).priority(5));
  submit(limited("long", 200).cpu(2).priority(3));
  EXPECT_EQ(state("low"), "admitted");
  submit(limited("short", 90).cpu(2).priority(2));
  release("low");
  EXPECT_THAT(admitted(), ElementsAre("high", "short"));
}

TEST_F(Backfill, APreemptorDoesNotMoveToTheFlavorThatIsKeptForThePlan) {
  put(flavor("g"));
  given(backfilling().cpu(1).quota("g", "cpu", "4").preempts());
  submit(limited("low", 500).cpu(1));
  submit(limited("high", 100).cpu(3).priority(9));
  submit(unit("wide").cpu(4).priority(5));
  submit(limited("long", 200).cpu(1).priority(3));
  EXPECT_EQ(state("long"), "pending WaitingForPreemptedWorkloads");
  release("low");
  EXPECT_EQ(assignment("long"), "main=1 cpu@f");
}

TEST_F(Backfill, AQueueStillReclaimsFromUnitsThatOutlastThePlan) {
  put(cohort("lab").annotation(annotation::backfill, "arrival"));
  given(cluster_queue("a").cohort("lab").cpu(1));
  given(cluster_queue("b").cohort("lab").cpu(1).reclaims());
  for (const char* name : {"one", "two", "three"}) submit(unit(name).in("a").cpu(1));
  submit(unit("owner").in("b").cpu(1));
  release("two");
  EXPECT_THAT(admitted(), ElementsAre("one", "owner"));
}

TEST_F(Backfill, ALongUnitDoesNotPreemptItsWayIntoTheOwnQuotaThatTheHeadNeeds) {
  given(backfilling().cohort("lab").cpu(2).reclaims());
  given(cluster_queue("other").cohort("lab").cpu(2));
  submit(limited("running", 100).cpu(1));
  submit(unit("theirs").in("other").cpu(1));
  submit(unit("borrower").in("other").cpu(2));
  submit(limited("wide", 100).cpu(2));
  submit(limited("long", 999).cpu(1));
  EXPECT_EQ(state("borrower"), "admitted");
  finish("running");
  release("borrower");
  EXPECT_EQ(state("wide"), "admitted");
}

TEST_F(Backfill, ALongUnitDoesNotLeaveTheHeadToBorrow) {
  given(backfilling().cohort("lab").cpu(2).reclaims());
  given(cluster_queue("other").cohort("lab").cpu(1));
  submit(limited("running", 100).cpu(2));
  submit(limited("wide", 100).cpu(2));
  submit(limited("long", 999).cpu(1));
  submit(unit("theirs").in("other").cpu(1));
  finish("running");
  EXPECT_THAT(admitted(), ElementsAre("theirs", "wide"));
}

TEST_F(Backfill, ARestartOrAnEditKeepsThePlanAndRemovingTheAnnotationEndsIt) {
  given_a_plan();
  submit(limited("late", 101).cpu(3));
  restart(40s);
  EXPECT_EQ(plan("late"), "wide in 1m");
  put(backfilling("shortest").cpu(10));
  EXPECT_EQ(plan("late"), "wide in 1m");
  EXPECT_EQ(write_definition(key_of(Kind::ClusterQueue, "q"),
                             [](Definition& queue) { queue.metadata.annotations = {}; }),
            "ok");
  EXPECT_EQ(state("late"), "admitted");
}

TEST_F(Backfill, AnExplanationNamesThePlanAndTheLimitThatWouldPassIt) {
  given_a_plan();
  pass(10s);
  submit(limited("late", 300).cpu(3));
  const Explanation told = about("late");
  EXPECT_EQ(told.message,
            "It could start now, but might delay default/wide, which backfill in cluster queue q "
            "plans to start in 90s (2027-01-15T08:01:40Z).");
  EXPECT_EQ(told.plan->spare.front().amount, 2000);
  EXPECT_EQ(told.remedies.front().summary, "Give it a time limit of 1m30s or less.");
  EXPECT_EQ(told.start->time, now().wall + 140s);
  EXPECT_THAT(notes("wide"), HasSubstr("Backfill plans it to start in 90s"));

  const Estimates all = estimate(*this, local_queue_key("q"));
  ASSERT_EQ(all.plans.size(), 1);
  EXPECT_EQ(all.plans.front().start, now().wall + 90s);
  EXPECT_EQ(all.starts.front().time, now().wall + 90s);

  put(limited("late", 91).cpu(3));
  EXPECT_EQ(state("late"), "pending WaitingForQuota");
  put(limited("late", 90).cpu(3));
  EXPECT_EQ(state("late"), "admitted");
}

TEST_F(Backfill, AForecastThatLeavesThePlannedUnitOutAdmitsNobodyInItsPlace) {
  given(backfilling().cpu(4));
  put(local_queue("other", "q"));
  submit(limited("running", 100).cpu(3));
  for (int i = 0; i < 8; ++i) submit(unit("huge" + std::to_string(i)).cpu(5));
  submit(limited("wide", 100).cpu(4));
  submit(limited("late", 500).in("other").cpu(1));
  constexpr Effort cramped{4, 10'000, 100'000'000};
  EXPECT_THAT(estimate(*this, local_queue_key("other"), cramped).starts, IsEmpty());
  EXPECT_EQ(about("late").start->time, now().wall + 200s);
}

TEST_F(Backfill, TheAnnotationHasTwoValuesAndTwoKinds) {
  EXPECT_THAT(attempt(upsert(backfilling("easy"))), HasSubstr(R"("arrival", "shortest")"));
  EXPECT_THAT(attempt(upsert(cohort("c").annotation(annotation::backfill, ""))),
              HasSubstr(R"("arrival", "shortest")"));
  EXPECT_THAT(attempt(upsert(local_queue("l", "q").annotation(annotation::backfill, "arrival"))),
              HasSubstr("sluice/backfill"));
}

}  // namespace
}  // namespace sluice::test
