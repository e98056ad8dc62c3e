#include "engine/model/annotations.h"
#include "tests/engine/asking.h"

namespace sluice::test {
namespace {

class Asking : public Scenario {
 protected:
  Explanation about(std::string_view name) { return explain(*this, unit_key(name)); }
  std::string cause(std::string_view name) { return about(name).message.str(); }

  std::vector<std::string> remedies(std::string_view name) {
    std::vector<std::string> summaries;
    for (const Remedy& remedy : about(name).remedies) summaries.push_back(remedy.summary.str());
    return summaries;
  }

  // "1h0m0s" from now, or why that is unknown.
  std::string start(std::string_view name, Effort effort = thorough_effort) {
    const StartEstimate estimate = *explain(*this, unit_key(name), effort).start;
    return estimate.time ? format_duration(*estimate.time - now().wall) : estimate.unknown.str();
  }

  static UnitBuilder lasting(std::string_view name, std::string_view duration) {
    return unit(name).annotation(annotation::expected_duration, duration);
  }

  void submit_many(int count, std::string_view duration = "1h") {
    Transaction all;
    for (int i = 0; i < count; ++i) {
      all.operations.push_back(create(lasting("u" + std::to_string(i), duration).cpu(1)));
    }
    run(all);
  }
};

TEST_F(Asking, AShortageNamesTheLimitTheHoldersAndTheWaysOut) {
  given(cluster_queue("q").cpu(4, {.borrowing = 2}).cohort("lab").preempts());
  given(cluster_queue("idle").cpu(10).cohort("lab"));
  submit(unit("small").cpu(1).priority(7));
  submit(unit("large").cpu(4).priority(5));
  submit(unit("late").cpu(3));

  const Explanation told = about("late");
  EXPECT_EQ(
      told.message,
      "It needs 3 cpu, and the borrowing limit of cluster queue q leaves it only 1 in flavor f.");
  const FlavorStanding& flavor = told.flavors.front();
  EXPECT_EQ(flavor.resources.front().missing, 2000);
  EXPECT_EQ(flavor.resources.front().capacity, 6000);
  EXPECT_EQ(flavor.holder_count, 2);
  EXPECT_EQ(flavor.holders.front().name, "large");
  EXPECT_THAT(
      remedies("late"),
      ElementsAre("Raise its priority from 0 to 6. That preempts 1 unit.",
                  "Raise the borrowingLimit of cluster queue q in flavor f: cpu from 2 to 4.",
                  "Raise the nominalQuota of cluster queue q in flavor f: cpu from 4 to 6."));
}

TEST_F(Asking, LentAndWithheldQuotaAreTold) {
  given(cluster_queue("q").cpu(4).cohort("lab"));
  given(cluster_queue("greedy").cpu(0).cohort("lab"));
  given(cluster_queue("miser").cpu(5, {.lending = 0}).cohort("lab"));
  submit(unit("borrower").in("greedy").cpu(4));
  submit(unit("owner").cpu(2));

  const Explanation told = about("owner");
  EXPECT_EQ(told.message,
            "It needs 2 cpu, and the quota of cohort lab leaves it none in flavor f.");
  EXPECT_THAT(told.notes.front().str(), HasSubstr("reclaimWithinCohort is Never"));
  const List<QueueUse>& uses = told.flavors.front().queues;
  ASSERT_EQ(uses.size(), 2);
  EXPECT_EQ(uses[0].member.name, "miser");
  EXPECT_EQ(uses[0].withheld, (Amounts{{"cpu", 5000}}));
  EXPECT_EQ(uses[1].used, (Amounts{{"cpu", 4000}}));
}

TEST_F(Asking, NoQuotaNowNeverFittingAndNoQueueAreToldApart) {
  given(cluster_queue("q").cpu(4));
  submit(unit("huge").cpu(9));
  submit(unit("exotic").request("fpga", "1"));
  submit(unit("lost").in("typo"));

  EXPECT_EQ(cause("huge"),
            "It can never fit: it needs 9 cpu, and even with nothing running cluster "
            "queue q could get only 4 in flavor f.");
  EXPECT_THAT(remedies("huge"), ElementsAre(HasSubstr("from 4 to 9.")));
  EXPECT_EQ(start("huge"), "no passing of time removes the cause");
  EXPECT_EQ(cause("exotic"),
            "It can never fit: it asks for fpga, for which cluster queue q has no quota.");
  EXPECT_EQ(cause("lost"), "It is not considered for admission: LocalQueue typo doesn't exist.");
  EXPECT_THAT(about("lost").notes, ElementsAre("Local queues of namespace default: q."));
  EXPECT_EQ(engine().explain(unit_key("nobody"), {}).error().code, Code::NotFound);
}

TEST_F(Asking, EachSuitableFlavorHasItsRemedy) {
  put(flavor("large"));
  put(flavor("tainted").with([](FlavorSpec& spec) {
    spec.node_taints = {{"spot", "", TaintEffect::NoSchedule}};
  }));
  given(cluster_queue("q").cpu(2).quota("large", "cpu", "4").quota("tainted", "cpu", "99"));
  submit(unit("running").cpu(3));
  submit(unit("huge").cpu(8));

  EXPECT_THAT(cause("huge"), HasSubstr("only 4 in flavor large, the nearest to fitting."));
  EXPECT_EQ(about("huge").flavors.back().unsuitable, "the pods do not tolerate its taint spot");
  EXPECT_THAT(remedies("huge"),
              ElementsAre(HasSubstr("large: cpu from 4 to 11."), HasSubstr("f: cpu from 2 to 8.")));
}

TEST_F(Asking, BehindAStrictHeadAndItsShield) {
  given(cluster_queue("q").cpu(4).cohort("lab").strict());
  given(cluster_queue("other").cpu(0).cohort("lab"));
  submit(unit("running").in("other").cpu(2));
  submit(unit("head").cpu(4));
  submit(unit("behind").cpu(1));
  submit(unit("neighbour").in("other").cpu(1));

  EXPECT_THAT(cause("behind"), HasSubstr("It waits behind default/head"));
  EXPECT_THAT(remedies("behind"),
              ElementsAre("Raise its priority from 0 to 1.",
                          HasSubstr("from 4 to 7. That admits 1 other unit too.")));
  EXPECT_THAT(cause("neighbour"), HasSubstr("is kept for default/head"));
}

TEST_F(Asking, VictimsAndChecks) {
  activate_check("budget");
  given(cluster_queue("q").cpu(2).preempts().check("budget"));
  submit(unit("victim").cpu(2));
  EXPECT_EQ(cause("victim"),
            "It has its quota in cluster queue q, and waits for the admission check budget.");
  EXPECT_EQ(about("victim").checks.front().name, "budget");

  submit(unit("urgent").cpu(2).priority(1));
  const Explanation told = about("urgent");
  EXPECT_EQ(told.reason, "WaitingForPreemptedWorkloads");
  EXPECT_EQ(told.victims.front().name, "victim");
  EXPECT_EQ(told.start->time, now().wall);
  EXPECT_THAT(told.start->assumptions, testing::Contains("Admission checks pass at once."));
}

TEST_F(Asking, MoreQuotaMayLetInALargerUnitInstead) {
  given(cluster_queue("q").cpu(9));
  submit(unit("running").cpu(9));
  submit(unit("ahead").cpu(4));
  submit(unit("late").cpu(3));
  EXPECT_THAT(remedies("late"), ElementsAre(HasSubstr("from 9 to 12.")));
}

TEST_F(Asking, AStartFollowsDeclaredTimesAndIsOtherwiseUnknown) {
  given(cluster_queue("q").cpu(1));
  submit(lasting("first", "1h").cpu(1));
  submit(unit("limited").cpu(1).with(
      [](UnitSpec& spec) { spec.maximum_execution_time_seconds = 600; }));
  submit(unit("open-ended").cpu(1));
  submit(unit("last").cpu(1));
  pass(20min);

  EXPECT_EQ(start("limited"), format_duration(40min));
  EXPECT_EQ(start("open-ended"), format_duration(50min));
  EXPECT_EQ(start("last"), "default/open-ended declares no run time");
  EXPECT_EQ(estimate(*this, local_queue_key("q")).starts.size(), 2);
  pass(41min);
  EXPECT_EQ(start("limited"), "default/first has run longer than it declared");
}

TEST_F(Asking, PastABoundTheAnswerIsUnknown) {
  given(cluster_queue("q").cpu(2));
  submit_many(100);
  const Effort few_waiting{10, 100, 1'000'000};
  EXPECT_EQ(start("u5", few_waiting), format_duration(2h));
  EXPECT_THAT(start("u50", few_waiting), HasSubstr("beyond the 10 that a forecast copies"));
  EXPECT_THAT(start("u99", {1000, 100, 100}), HasSubstr("more steps"));
  EXPECT_THAT(start("u5", {1000, 3, 1'000'000}), HasSubstr("more than 3 queues and running units"));

  const Explanation told = explain(*this, unit_key("u50"), few_waiting);
  EXPECT_EQ(told.position->in_cluster_queue, 48);
  EXPECT_THAT(told.remedies, IsEmpty());
  EXPECT_THAT(told.remedies_unknown.str(), HasSubstr("beyond the 10"));

  EXPECT_EQ(what_if(*this, {{cluster_queue("q").cpu(7)}}, few_waiting).unknown, "");
  const Consequences cut = what_if(*this, {{cluster_queue("q").cpu(50)}}, few_waiting);
  EXPECT_EQ(cut.units.size(), 10);
  EXPECT_THAT(cut.unknown.str(), HasSubstr("beyond the 10"));
}

TEST_F(Asking, WhatIfFollowsACascadeOfManyTransactions) {
  given(cluster_queue("q").cpu(0));
  submit_many(2000);
  const Consequences told = what_if(*this, {{cluster_queue("q").cpu(1500)}});
  EXPECT_EQ(std::ranges::count(told.units, Fate::Admitted, &Consequence::fate), 1500);
  EXPECT_EQ(told.units[1499].unit.name, "u1499");
  EXPECT_EQ(told.units[1500].reason, "WaitingForQuota");
  EXPECT_THAT(units_in(Phase::Admitted), IsEmpty());
}

TEST_F(Asking, WhatIfTellsOfADrainAndRefusesWhatApplyingWould) {
  given(cluster_queue("q").cpu(1));
  submit(unit("running").cpu(1));
  const Consequences told =
      what_if(*this, {{cluster_queue("q").cpu(1).with([](ClusterQueueSpec& spec) {
        spec.stop_policy = StopPolicy::HoldAndDrain;
      })}});
  ASSERT_EQ(told.units.size(), 1);
  EXPECT_EQ(told.units[0].fate, Fate::Evicted);
  EXPECT_EQ(told.units[0].reason, "ClusterQueueStopped");

  const Result<Consequences> refused =
      engine()
          .what_if(applications_of({{unit("a")}, {unit("b"), unit("running").cpu(5)}}), {now()})
          .value()();
  ASSERT_FALSE(refused);
  EXPECT_EQ(refused.error().operation, 2);
  EXPECT_EQ(to_string(refused.error()), attempt(upsert(unit("running").cpu(5))));
}

TEST_F(Asking, AnAnswerIsAboutTheMomentOfTheQuestion) {
  given(cluster_queue("q").cpu(1));
  submit_many(2);
  const auto deferred = engine().explain(unit_key("u1"), {now()});
  const Timestamp asked = now().wall;
  finish("u0");
  restart(1min);
  EXPECT_EQ(answer_of(deferred).start->time, asked + 1h);
}

TEST_F(Asking, NoAnswerNamesAUnitOfANamespaceThatIsClosedToTheCaller) {
  given(cluster_queue("q").cpu(2).preempts().strict());
  put(local_queue("q", "q").in_namespace("secret"));
  submit(unit("hidden-running").in_namespace("secret").cpu(2));
  submit(unit("hidden-head").in_namespace("secret").cpu(2));
  submit(unit("mine").cpu(1));
  const Inquiry limited{now(), thorough_effort, {"default"}};

  const Explanation told = answer_of(engine().explain(unit_key("mine"), limited));
  EXPECT_THAT(told.message.str(), HasSubstr("behind a unit of another namespace"));
  EXPECT_EQ(told.start->unknown, "a unit of another namespace declares no run time");
  for (const UnitSummary& other :
       {told.position->ahead.front(), told.flavors.front().holders.front()}) {
    EXPECT_EQ(other.ns.str() + other.name.str(), "");
    EXPECT_EQ(other.amounts, (Amounts{{"cpu", 2000}}));
  }
  const Consequences supposed =
      answer_of(engine().what_if(applications_of({{unit("urgent").cpu(2).priority(9)}}), limited));
  EXPECT_EQ(supposed.units[0].unit.name, "urgent");
  EXPECT_EQ(supposed.units[1].fate, Fate::Preempted);
  EXPECT_EQ(supposed.units[1].unit.name, "");
  EXPECT_THAT(answer_of(engine().estimate(local_queue_key("q"), limited)).local_queues,
              ElementsAre(local_queue_key("q")));
}

}  // namespace
}  // namespace sluice::test
