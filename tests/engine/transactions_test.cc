// What clients may write, and what the engine makes of it.

#include "tests/engine/world.h"

namespace sluice::test {
namespace {

using Transactions = Scenario;

TEST_F(Transactions, ARefusalLeavesNoTrace) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1));
  const Transaction transaction{{{unit_key("a"), op::Finish{}},
                                 create(unit("b").cpu(1).in_namespace("fresh")),
                                 {key_of(Kind::ClusterQueue, "q"), op::Suspend{}},
                                 create(unit("bad").pods(-1))}};
  const Error error = engine().apply(transaction, now()).error();
  EXPECT_EQ(error.operation, 3);
  EXPECT_EQ(error.field, "spec.podSets[0].count");
  EXPECT_EQ(engine().find(key_of(Kind::Namespace, "fresh")), nullptr);
  submit(unit("c").cpu(1));
  EXPECT_EQ(state("c"), "pending WaitingForQuota");
}

TEST_F(Transactions, ADryRunShowsWhatTheRealOneThenDoes) {
  given(cluster_queue("q").cpu(1).preempts());
  submit(unit("low").cpu(1));
  Transaction transaction{{create(unit("high").cpu(1).priority(1))}, true};
  const Outcome dry = *engine().apply(transaction, now());
  EXPECT_EQ(engine().find(unit_key("high")), nullptr);
  transaction.dry_run = false;
  const Outcome real = *engine().apply(transaction, now());
  ASSERT_EQ(dry.changes.size(), 3);
  ASSERT_EQ(real.changes.size(), 3);
  for (std::size_t i = 0; i < 3; ++i)
    EXPECT_TRUE(*dry.changes[i].object == *real.changes[i].object);
}

TEST_F(Transactions, AdmissionRunsAfterTheLastOperation) {
  given(cluster_queue("q").cpu(1));
  run({{create(unit("first").cpu(1)), create(unit("urgent").cpu(1).priority(1))}});
  EXPECT_THAT(units_in(Phase::Admitted), ElementsAre("urgent"));
}

TEST_F(Transactions, PreconditionsGuardRevisionUidAndEpoch) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1));
  const Object read = *stored().at(unit_key("a"));
  const Revision epoch = status("a").epoch;
  const auto require = [&](Precondition only_if) {
    return attempt({unit_key("a"), op::Require{}, only_if});
  };
  EXPECT_EQ(require({read.revision, read.metadata().uid, epoch}), "ok");
  release("a");
  EXPECT_THAT(require({.revision = read.revision}), HasSubstr("has been modified"));
  EXPECT_THAT(require({.epoch = epoch}), HasSubstr("is at epoch"));
  remove(unit_key("a"));
  submit(unit("a").cpu(1));
  EXPECT_THAT(require({.uid = read.metadata().uid}), HasSubstr("has uid"));
}

TEST_F(Transactions, AWriteThatChangesNothingKeepsItsRevision) {
  given(cluster_queue("q").cpu(1));
  jump_wall_clock(1500ms);
  submit(unit("a").cpu(1).label("app", "x"));
  const Revision head = engine().head();
  given(cluster_queue("q").cpu(1));
  put(unit("a").cpu(1));
  write_status("a", [](UnitStatus& read) {
    for (Condition& each : read.conditions.edit()) each.last_transition_time -= 500ms;
    read.epoch = {};
  });
  EXPECT_EQ(engine().head(), head);
}

TEST_F(Transactions, ControllersConditionsHaveKubernetesSemantics) {
  submit(unit("a"));
  const auto since = [&] {
    return find_condition(status("a").conditions, "example.com/Staged")->last_transition_time;
  };
  set("a", "example.com/Staged", Truth::False, "Copying");
  const Timestamp first = since();
  pass(5s);
  set("a", "example.com/Staged", Truth::False, "StillCopying");
  EXPECT_EQ(since(), first);
  set("a", "example.com/Staged", Truth::True, "Copied");
  EXPECT_EQ(since(), first + 5s);
  EXPECT_THAT(attempt({unit_key("a"), op::SetCondition{{"Admitted", Truth::True, "Mine"}}}),
              HasSubstr("cannot be set"));
}

TEST_F(Transactions, AStatusWriteCannotEraseOrForgeAReservation) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1));
  submit(unit("b").cpu(1));
  EXPECT_EQ(write_status("a",
                         [](UnitStatus& a) {
                           a.conditions = {{"Mine", Truth::True, "Set"}};
                         }),
            "ok");
  EXPECT_EQ(state("a"), "admitted");
  EXPECT_THAT(write_status("b",
                           [](UnitStatus& b) {
                             b.conditions = {{"Admitted", Truth::True, "Set"}};
                           }),
              HasSubstr("status.admission: is required"));
  write_status("a", [](UnitStatus& a) { a.conditions = {{"Finished", Truth::True, "Succeeded"}}; });
  EXPECT_EQ(state("b"), "admitted");
  EXPECT_THAT(write_status("a",
                           [](UnitStatus& a) {
                             a.conditions = {{"Finished", Truth::False, "No"}};
                           }),
              HasSubstr("cannot be taken back"));
}

TEST_F(Transactions, ClearingTheAdmissionReleases) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1));
  submit(unit("b").cpu(1).priority(1));
  pass(90s);
  run({unit_key("a"), op::Evict{"maintenance"}});
  EXPECT_EQ(state("b"), "pending WaitingForQuota");
  write_status("a", [](UnitStatus& a) { a.admission = {}; });
  EXPECT_EQ(state("b"), "admitted");
  EXPECT_EQ(status("a").accumulated_past_execution_time_seconds, 90);
  finish("b");
  EXPECT_EQ(condition(unit_key("a"), "Evicted"), "False QuotaReserved: Previously: maintenance");
}

TEST_F(Transactions, AnExternalQueueAppliesOnlyReservationsThatFit) {
  given(cluster_queue("q").cpu(4).annotation("sluice/admission", "external"));
  submit(unit("a").cpu(1).pods(3));
  submit(unit("b").cpu(1).pods(3, 1));
  EXPECT_EQ(state("a"), "pending PendingEvaluation");
  run({unit_key("a"), op::Reserve{}});
  EXPECT_EQ(assignment("a"), "main=3 cpu@f");
  const auto reserve_b = [&](const PodSetAssignment& assigned) {
    return attempt({unit_key("b"), op::Reserve{{"q", {assigned}}}});
  };
  EXPECT_THAT(attempt({unit_key("b"), op::Reserve{}}), HasSubstr("2 more needed"));
  EXPECT_THAT(reserve_b({"main", {{"cpu", "f"}}, {{"cpu", 3000}}}), HasSubstr("1 is unused"));
  EXPECT_THAT(reserve_b({"main", {{"cpu", "g"}}, {}, 1}),
              HasSubstr("no quota for cpu in flavor g"));
  EXPECT_THAT(reserve_b({"main", {}, {{"cpu", 1000}}, 1}), HasSubstr("has no flavor for cpu"));
  EXPECT_THAT(reserve_b({"typo", {}, {}, 1}), HasSubstr("pod sets"));
  EXPECT_EQ(reserve_b({"main", {{"cpu", "f"}}, {}, 1}), "ok");
  EXPECT_EQ(reserved_cores("q"), 4);
}

TEST_F(Transactions, AnAdmissionWithoutACountTakesThePodSets) {
  given(cluster_queue("q").cpu(4).annotation("sluice/admission", "external"));
  submit(unit("a").cpu(1).pods(3));
  write_status("a", [](UnitStatus& a) {
    a.admission = Admission{"q", {{"main", {{"cpu", "f"}}, {{"cpu", 3000}}}}};
  });
  EXPECT_EQ(assignment("a"), "main=3 cpu@f");
  const Revision head = engine().head();
  write_status("a",
               [](UnitStatus& a) { a.admission.edit().pod_set_assignments.edit()[0].count = {}; });
  EXPECT_EQ(engine().head(), head);
}

TEST_F(Transactions, AStoredAdmissionWithoutACountIsChargedForThePodSets) {
  given(cluster_queue("q").cpu(4));
  submit(unit("a").cpu(1).pods(3));
  Object older = *stored().at(unit_key("a"));
  older.edit_status<UnitStatus>().admission.edit().pod_set_assignments.edit()[0].count = {};
  engine().put({.object = std::make_shared<const Object>(older)});
  EXPECT_EQ(reserved_cores("q"), 3);

  const Transaction one_pod_ends{{{unit_key("a"), op::SetReclaimable{{"main", 1}}}}};
  ASSERT_TRUE(engine().apply(one_pod_ends, now()));
  EXPECT_EQ(reserved_cores("q"), 2);
}

TEST_F(Transactions, QueuingFollowsEachTransitionInTheSameChange) {
  given(cluster_queue("q").cpu(1));
  std::vector<std::string> seen;
  on_change = [&](const Change& change) {
    if (change.key() == unit_key("a"))
      seen.push_back(conditions_of(*change.object).back().reason.str());
  };
  submit(unit("a").cpu(1).annotation("sluice/job-kind", "TFJob").with([](UnitSpec& spec) {
    spec.queuing_condition = true;
  }));
  EXPECT_EQ(condition(unit_key("a"), "Queuing"),
            "True JobDequeued: Job TFJob/default/a is being dequeued and waiting for reconciling.");
  release("a");
  EXPECT_THAT(seen, ElementsAre("JobEnqueued", "JobDequeued", "JobEnqueued", "JobDequeued"));
}

TEST_F(Transactions, ASpecChangeKeepsConditionsAtTheNewGeneration) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1));
  put(unit("a").cpu(1).priority(7));
  EXPECT_EQ(find_condition(status("a").conditions, "Admitted")->observed_generation, 2);
}

TEST_F(Transactions, GeneratedNamesDiffer) {
  Box<Definition> nameless = unit("");
  nameless.edit().metadata.generate_name = "job-";
  run({{create(nameless), create(nameless)}});
  const std::vector<std::string> names = units_in(Phase::Pending);
  ASSERT_EQ(names.size(), 2);
  EXPECT_THAT(names[0], ::testing::MatchesRegex("job-[a-z0-9]{5}"));
}

TEST(ObjectLimit, RefusesCreationsOnly) {
  World world({.objects_max = 2});
  world.submit(unit("a"));
  EXPECT_THAT(world.attempt(create(unit("b"))), HasSubstr("limit of 2 objects"));
  world.remove(unit_key("a"));
  world.submit(unit("b"));
}

TEST(ObjectLimit, CountsNoFinishedUnits) {
  World world({.objects_max = 2});
  world.submit(unit("a"));
  world.finish("a");
  world.restart();
  world.submit(unit("b"));
  world.remove(unit_key("a"));
  EXPECT_THAT(world.attempt(create(unit("c"))), HasSubstr("limit of 2 objects"));
}

TEST_F(Transactions, AFinalizerKeepsAUnitChargedUntilItGoes) {
  given(cluster_queue("q").cpu(1));
  submit(unit("a").cpu(1).finalizer("example.com/keep"));
  remove(unit_key("a"));
  EXPECT_EQ(reserved_cores("q"), 1);
  events();
  write_definition(unit_key("a"), [](Definition& a) { a.metadata.finalizers = {}; });
  EXPECT_THAT(events(), ElementsAre("a deleted"));
}

TEST_F(Transactions, QueuesAndFlavorsOutliveTheirDeletionWhileInUse) {
  const Key queue = key_of(Kind::ClusterQueue, "q");
  const Key its_flavor = key_of(Kind::ResourceFlavor, "f");
  given(cluster_queue("q").cpu(2));
  remove(its_flavor);
  submit(unit("a").cpu(1));
  remove(queue);
  write_definition(queue, [](Definition& q) { q.metadata.finalizers = {}; });
  submit(unit("b").cpu(1));
  EXPECT_THAT(condition(queue, "Active"), HasSubstr("False Terminating"));
  EXPECT_EQ(state("a"), "admitted");
  EXPECT_EQ(state("b"), "pending Suspended");
  finish("a");
  EXPECT_EQ(state("b"), "pending Misconfigured");
  EXPECT_FALSE(stored().contains(queue));
  EXPECT_FALSE(stored().contains(its_flavor));
}

TEST_F(Transactions, EditingAwayAFlavorUnderARunningUnitKeepsTheBooks) {
  given(cluster_queue("q").cpu(2));
  submit(unit("a").cpu(2));
  put(flavor("g"));
  given(cluster_queue("q").quota("g", "cpu", "1"));
  remove(key_of(Kind::ResourceFlavor, "f"));
  remove(local_queue_key("q"));
  restart();
  EXPECT_EQ(state("a"), "admitted");
  given(cluster_queue("q").cpu(2));
  EXPECT_EQ(reserved_cores("q"), 2);
}

TEST(NamespaceDeletion, EmptiesItInBoundedStepsAndResumesAfterARestart) {
  World world({.cascade_changes_max = 4});
  const Key team = key_of(Kind::Namespace, "team");
  for (int i = 0; i < 30; ++i) world.submit(unit("u" + std::to_string(i)).in_namespace("team"));
  world.submit(unit("kept").in_namespace("team").finalizer("example.com/keep"));
  int restarts = 0;
  world.between_transactions = [&] {
    if (restarts++ == 1) world.restart();
  };
  world.remove(team);
  EXPECT_GT(restarts, 5);
  EXPECT_THAT(world.units_in(Phase::Pending), ElementsAre("kept"));
  EXPECT_THAT(world.attempt(create(unit("late").in_namespace("team"))), HasSubstr("being deleted"));
  world.write_definition(unit_key("kept", "team"),
                         [](Definition& u) { u.metadata.finalizers = {}; });
  EXPECT_FALSE(world.stored().contains(team));
}

}  // namespace
}  // namespace sluice::test
