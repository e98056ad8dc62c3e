// One cluster queue: order, strategies, reasons and queue status.

#include <algorithm>

#include "tests/engine/world.h"

namespace sluice::test {
namespace {

using Queueing = Scenario;

TEST_F(Queueing, AdmitsByPriorityThenArrival) {
  given(cluster_queue("q").cpu(1));
  for (const auto& [name, priority] : {std::pair("z", 0), {"y", 0}, {"x", 0}, {"urgent", 5}}) {
    submit(unit(name).cpu(1).priority(priority));
  }
  events();
  finish("z");
  finish("urgent");
  EXPECT_THAT(events(),
              ElementsAre("z finished", "urgent admitted", "urgent finished", "y admitted"));
}

TEST_F(Queueing, CreationAndAdmissionAreTwoChangesOfOneTransaction) {
  given(cluster_queue("q").cpu(4));
  const Outcome outcome = *engine().apply({{create(unit("a").cpu(1).pods(2))}}, now());
  ASSERT_EQ(outcome.changes.size(), 2);
  EXPECT_EQ(phase_of(*outcome.results[0].object), Phase::Pending);
  EXPECT_EQ(outcome.changes[1].cause, Cause::Admitted);
  EXPECT_FALSE(outcome.changes[1].redefines());
  EXPECT_EQ(outcome.changes[1].object->status_as<UnitStatus>().epoch, engine().head());
}

TEST_F(Queueing, BestEffortLetsSmallUnitsPassAndStrictDoesNot) {
  given(cluster_queue("q").cpu(4));
  given(cluster_queue("strict").cpu(4).strict());
  for (const std::string queue : {"q", "strict"}) {
    submit(unit(queue + "-first").in(queue).cpu(3));
    submit(unit(queue + "-big").in(queue).cpu(2));
    submit(unit(queue + "-small").in(queue).cpu(1));
  }
  EXPECT_EQ(state("q-small"), "admitted");
  EXPECT_EQ(state("strict-big"), "pending WaitingForQuota");
  EXPECT_THAT(status("strict-small").conditions, IsEmpty());
  remove(unit_key("strict-big"));
  EXPECT_EQ(state("strict-small"), "admitted");
}

TEST_F(Queueing, AUnitIsAdmittedWholeOrNotAtAll) {
  given(cluster_queue("q").cpu(5));
  submit(unit("gang").cpu(1).pods(4).pod_set("driver").cpu(2));
  EXPECT_EQ(state("gang"), "pending ExceedsMaxQuota");
  EXPECT_EQ(message("gang"),
            "couldn't assign flavors to pod set driver: insufficient quota for cpu in flavor f, "
            "previously considered podsets requests (4) + current podset request (2) > maximum "
            "capacity (5)");
  EXPECT_EQ(reserved_cores("q"), 0);
}

TEST_F(Queueing, SpotPodsAreNotCharged) {
  given(cluster_queue("q").cpu(2));
  submit(unit("a").cpu(2).pod_set("spare").cpu(8).pods(10).spot());
  EXPECT_EQ(assignment("a"), "main=1 cpu@f spare=10");
  EXPECT_EQ(reserved_cores("q"), 2);
}

TEST_F(Queueing, PodsCountOnlyWhereTheQueueCoversThem) {
  given(cluster_queue("q").cpu(100).quota("f", "pods", "3"));
  submit(unit("a").cpu(1).pods(2));
  submit(unit("b").pods(2));
  EXPECT_EQ(assignment("a"), "main=2 cpu@f pods@f");
  EXPECT_THAT(message("b"), HasSubstr("insufficient unused quota for pods in flavor f, 1 more"));
}

TEST_F(Queueing, AnUncoveredResourceKeepsAUnitOutUnlessItIsZeroOrIgnored) {
  given(cluster_queue("q").cpu(4));
  submit(unit("zero").cpu(1).request("example.com/gpu", "0"));
  submit(unit("gpu").cpu(1).request("example.com/gpu", "1"));
  EXPECT_EQ(state("zero"), "admitted");
  EXPECT_EQ(state("gpu"), "pending NoMatchingFlavor");
  configure({.resources = {.quota_check_strategy = QuotaCheckStrategy::IgnoreUndeclared}});
  EXPECT_EQ(assignment("gpu"), "main=1 cpu@f");
}

TEST_F(Queueing, NewResourceSettingsReachWaitingUnits) {
  given(cluster_queue("q").cpu(4));
  submit(unit("a").cpu(1).request("example.com/gpu", "1"));
  configure({.resources = {.exclude_resource_prefixes = {"example.com/"}}});
  EXPECT_EQ(state("a"), "admitted");
}

TEST(HugeNumbers, AHugeQuotaIsNotZeroAndAHugeRequestIsNeverAdmitted) {
  for (const char* quota : {"4", "1E"}) {
    World world;
    world.given(cluster_queue("q").quota("f", "cpu", quota));
    world.submit(unit("most").request("cpu", "9223372036854775807"));
    world.submit(unit("product").request("cpu", "8P").pods(2'000'000'000));
    world.submit(unit("sum").request("cpu", "8P").pod_set("more").request("cpu", "8P"));
    world.submit(unit("three").cpu(3));
    EXPECT_THAT(world.units_in(Phase::Admitted), ElementsAre("three"));
    EXPECT_EQ(world.state("sum"), "pending ExceedsMaxQuota");
    EXPECT_EQ(world.reserved_cores("q"), 3);
  }
}

TEST_F(Queueing, OneEditAdmitsADeepQueueInOrder) {
  given(cluster_queue("q").cpu(0));
  Transaction all;
  std::vector<std::string> expected;
  for (int i = 536; i > 0; --i) {
    all.operations.push_back(create(unit("u" + std::to_string(i)).cpu(1)));
    expected.push_back("u" + std::to_string(i) + " admitted");
  }
  run(all);
  events();
  given(cluster_queue("q").cpu(536));
  EXPECT_EQ(events(), expected);
}

TEST_F(Queueing, AWaitingUnitIsRewrittenOnlyForANewReason) {
  given(cluster_queue("q").cpu(4));
  submit(unit("a").cpu(2));
  submit(unit("b").cpu(2));
  submit(unit("big").cpu(4));
  const Revision written = stored().at(unit_key("big"))->revision;
  finish("a");
  restart();
  EXPECT_EQ(stored().at(unit_key("big"))->revision, written);
  given(cluster_queue("q").cpu(3));
  EXPECT_EQ(state("big"), "pending ExceedsMaxQuota");
}

TEST_F(Queueing, TwoCausesGiveOneReasonAndThenSilence) {
  given(cluster_queue("q").cpu(4));
  submit(unit("a").cpu(5).pod_set("other").request("example.com/gpu", "1"));
  pass(2s);
  EXPECT_EQ(state("a"), "pending ExceedsMaxQuota");
  EXPECT_EQ(engine().next_deadline(), std::nullopt);
}

TEST(CreationOrder, EveryOrderEndsInAdmission) {
  const std::vector<Box<Definition>> objects{flavor("f"), cohort("c").cpu(2),
                                             cluster_queue("q").cpu(1).cohort("c"),
                                             local_queue("q", "q"), unit("a").cpu(1)};
  std::vector<int> order{0, 1, 2, 3, 4};
  do {
    World world;
    for (const int which : order) {
      world.submit(objects[which]);
      ASSERT_THAT(world.state("a"), ::testing::AnyOf("gone", "admitted", "pending Misconfigured",
                                                     "pending Suspended"));
    }
    ASSERT_EQ(world.state("a"), "admitted");
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Queueing, EachObstacleIsNamed) {
  submit(unit("a").cpu(1).annotation("kueue.x-k8s.io/admission-gated-by", "example.com/gate"));
  EXPECT_EQ(message("a"), "LocalQueue q doesn't exist");
  put(local_queue("q", "q"));
  EXPECT_EQ(state("a"), "pending Misconfigured");
  put(cluster_queue("q").cpu(1).with([](ClusterQueueSpec& spec) { spec.namespace_selector = {}; }));
  EXPECT_EQ(message("a"), "ClusterQueue q is inactive");
  put(flavor("f"));
  EXPECT_THAT(message("a"), HasSubstr("does not select namespace default"));
  put(cluster_queue("q").cpu(1));
  EXPECT_EQ(state("a"), "pending AdmissionGated");
  write_definition(unit_key("a"), [](Definition& a) { a.metadata.annotations = {}; });
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Queueing, ANamespaceLabelOpensAQueue) {
  given(cluster_queue("q").cpu(1).with([](ClusterQueueSpec& spec) {
    spec.namespace_selector = LabelSelector{{{"team", "a"}}};
  }));
  submit(unit("a").cpu(1));
  EXPECT_EQ(state("a"), "pending Misconfigured");
  put(name_space("default").label("team", "a"));
  EXPECT_EQ(state("a"), "admitted");
}

TEST_F(Queueing, AClassCountsAsZeroUntilItExistsAndThenRewritesItsUnits) {
  const auto priority = [&](const char* name) {
    return stored().at(unit_key(name))->spec_as<UnitSpec>().priority;
  };
  given(cluster_queue("q").cpu(1));
  submit(unit("running").cpu(1).priority_class("high"));
  submit(unit("plain").cpu(1).priority(5));
  submit(unit("classy").cpu(1).priority_class("high"));
  EXPECT_EQ(priority("classy"), std::nullopt);
  put(priority_class("high", 10));
  EXPECT_EQ(priority("running"), 10);
  finish("running");
  EXPECT_EQ(state("classy"), "admitted");

  submit(unit("explicit").cpu(1).priority_class("high").priority(3));
  put(priority_class("high", 10).label("edited", "yes"));
  restart();
  EXPECT_EQ(priority("explicit"), 3);
  put(priority_class("high", 11));
  EXPECT_EQ(priority("explicit"), 11);
}

TEST_F(Queueing, LoweringQuotaEvictsNothingEvenAcrossARestart) {
  given(cluster_queue("q").cpu(10));
  for (int i = 0; i < 10; ++i) submit(unit("u" + std::to_string(i)).cpu(1));
  given(cluster_queue("q").cpu(4));
  restart();
  EXPECT_EQ(reserved_cores("q"), 10);
  submit(unit("new").cpu(1));
  for (int i = 0; i < 6; ++i) finish("u" + std::to_string(i));
  EXPECT_EQ(state("new"), "pending WaitingForQuota");
  finish("u6");
  EXPECT_EQ(state("new"), "admitted");
}

TEST_F(Queueing, CountersAreStoredAtMostOnceASecondAndKeepPreconditions) {
  given(cluster_queue("q").cpu(1));
  const Key queue = key_of(Kind::ClusterQueue, "q");
  const Revision read_at = stored().at(queue)->revision;
  int writes = 0;
  on_change = [&](const Change& change) { writes += change.key() == queue ? 1 : 0; };
  for (int i = 0; i < 15; ++i) {
    submit(unit("u" + std::to_string(i)).cpu(1));
    pass(100ms);
  }
  EXPECT_EQ(writes, 2);
  EXPECT_EQ(live(queue).pending_workloads, 14);
  pass(500ms);
  EXPECT_EQ(stored().at(queue)->status_as<QueueStatus>(), live(queue));
  EXPECT_EQ(attempt({queue, op::Suspend{}, {.revision = read_at}}), "ok");
  EXPECT_THAT(attempt({queue, op::Resume{}, {.revision = read_at}}), HasSubstr("been modified"));
}

TEST_F(Queueing, PositionsCountOverAllLocalQueues) {
  given(cluster_queue("q").cpu(0));
  put(local_queue("other", "q"));
  submit(unit("a").cpu(1));
  submit(unit("b").cpu(1).in("other"));
  submit(unit("c").cpu(1).priority(1));
  submit(unit("d").cpu(1));
  const auto line = [&](const Key& queue, std::size_t offset, std::size_t limit) {
    const auto page = engine().positions(queue, offset, limit);
    std::string text = page ? "" : "not found";
    for (const QueuePosition& each : page.value_or(std::vector<QueuePosition>())) {
      text += each.unit->key().name.str() + std::to_string(each.in_cluster_queue) +
              std::to_string(each.in_local_queue) + " ";
    }
    return text;
  };
  EXPECT_EQ(line(key_of(Kind::ClusterQueue, "q"), 0, 10), "c00 a11 b20 d32 ");
  EXPECT_EQ(line(key_of(Kind::ClusterQueue, "q"), 1, 2), "a11 b20 ");
  EXPECT_EQ(line(local_queue_key("q"), 2, 10), "d32 ");
  run({local_queue_key("q"), op::Suspend{}});
  EXPECT_EQ(line(local_queue_key("q"), 0, 10), "not found");
  EXPECT_EQ(live(key_of(Kind::ClusterQueue, "q")).pending_workloads, 1);
}

TEST_F(Queueing, AnInactiveQueueNamesEveryMissingFlavorAndCheck) {
  given(cluster_queue("q")
            .quota("b", "cpu", "1")
            .quota("a", "cpu", "1")
            .check("x")
            .check("y")
            .check("z"));
  put(admission_check("y"));
  EXPECT_EQ(
      condition(key_of(Kind::ClusterQueue, "q"), "Active"),
      "False FlavorNotFound: Can't admit new workloads: references missing ResourceFlavor(s): "
      "a,b, references missing AdmissionCheck(s): x,z, references inactive AdmissionCheck(s): y.");
}

TEST_F(Queueing, UnitsOfAHeldOrTerminatingQueueAreSuspended) {
  given(cluster_queue("q").cpu(1));
  submit(unit("running").cpu(1));
  submit(unit("a").cpu(1));
  run({local_queue_key("q"), op::Suspend{}});
  EXPECT_EQ(message("a"), "LocalQueue q is inactive");
  run({local_queue_key("q"), op::Resume{}});
  remove(key_of(Kind::ClusterQueue, "q"));
  EXPECT_EQ(state("a"), "pending Suspended");
  EXPECT_EQ(message("a"), "ClusterQueue q is inactive");
}

TEST_F(Queueing, UnderAdmissionFairSharingEveryLocalQueueShowsItsUsage) {
  given(cluster_queue("q").cpu(1));
  configure({.admission_fair_sharing = AdmissionFairSharingSettings{1h, 5min}});
  ASSERT_TRUE(live(local_queue_key("q")).fair_sharing);
  submit(unit("a").cpu(1));
  pass(10min);
  EXPECT_THAT(
      live(local_queue_key("q")).fair_sharing->admission_fair_sharing_status->consumed_resources,
      ::testing::SizeIs(1));
}

TEST_F(Queueing, AReportedShareCountsEvictedUnitsUntilTheirRelease) {
  configure({.fair_sharing = FairSharingSettings{}});
  put(cohort("c").cpu(4));
  given(cluster_queue("q").cohort("c").cpu(0));
  submit(unit("a").cpu(1));
  run({unit_key("a"), op::Suspend{}});
  EXPECT_EQ(live(key_of(Kind::ClusterQueue, "q")).fair_sharing->weighted_share, 250);
  release("a");
  EXPECT_EQ(live(key_of(Kind::ClusterQueue, "q")).fair_sharing->weighted_share, 0);
}

TEST_F(Queueing, ARetryKeepsItsDelayAndTheTimeGoesOnceItHasPassed) {
  activate_check("x");
  given(cluster_queue("q").cpu(1).check("x"));
  submit(unit("a").cpu(1));
  CheckState retry{"x", CheckVerdict::Retry};
  retry.requeue_after_seconds = 10;
  run({unit_key("a"), op::SetCheck{retry}});
  EXPECT_EQ(status("a").admission_checks[0].state, CheckVerdict::Pending);
  EXPECT_EQ(status("a").admission_checks[0].requeue_after_seconds, 10);
  EXPECT_TRUE(status("a").requeue_state);
  pass(10s);
  EXPECT_EQ(state("a"), "evicting AdmissionCheck");
  EXPECT_FALSE(status("a").requeue_state);
  release("a");
  EXPECT_EQ(state("a"), "reserved");
}

}  // namespace
}  // namespace sluice::test
