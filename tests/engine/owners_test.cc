#include <fmt/core.h>

#include "engine/model/annotations.h"
#include "tests/engine/asking.h"

namespace sluice::test {
namespace {

class OwnersOfUnits : public Scenario {
 protected:
  static QueueBuilder taking_turns() {
    return cluster_queue("q").annotation(annotation::owner_turns, "1h");
  }
  static UnitBuilder command(std::string_view name) {
    return unit(name).cpu(1).claimable().annotation(annotation::command, "file");
  }

  // Units "a0", "a1" and so on for the owner "a".
  void sweep(
      const std::string& owner, int count,
      const std::function<void(UnitBuilder&)>& edit = [](UnitBuilder&) {}) {
    author = owner;
    Transaction all;
    for (int i = 0; i < count; ++i) {
      UnitBuilder next = unit(fmt::format("{}{}", owner, i)).cpu(1);
      edit(next);
      all.operations.push_back(create(next));
    }
    run(all);
  }

  // The owners of the next units to run in a queue of one CPU.
  std::string turns(int count) {
    std::string owners;
    for (int i = 0; i < count; ++i) {
      const std::string running = units_in(Phase::Admitted).at(0);
      owners += running.front();
      pass(1min);
      finish(running);
    }
    return owners;
  }

  std::vector<std::string> admitted() const { return units_in(Phase::Admitted); }
};

TEST_F(OwnersOfUnits, TakeTurnsInEveryKindOfQueueAndAcrossARestart) {
  int number = 0;
  for (QueueBuilder queue : {taking_turns(), taking_turns().strict(),
                             taking_turns().annotation(annotation::backfill, "arrival")}) {
    SCOPED_TRACE(++number);
    given(queue.cpu(1));
    sweep("a", 20);
    sweep("b", 2);
    sweep("c", 1);
    EXPECT_EQ(turns(2), "ab");
    restart();
    EXPECT_EQ(turns(5), "cabaa");
    Transaction clearing;
    for (const auto& [key, object] : stored()) {
      if (key.kind == Kind::Unit) clearing.operations.emplace_back(key, op::Delete{});
    }
    clearing.operations.emplace_back(key_of(Kind::ClusterQueue, "q"), op::Delete{});
    run(clearing);
  }
}

TEST_F(OwnersOfUnits, WithoutTurnsArrivalDecides) {
  given(cluster_queue("q").cpu(1));
  sweep("a", 3);
  sweep("b", 1);
  EXPECT_EQ(turns(4), "aaab");
}

TEST_F(OwnersOfUnits, OldUseFadesAndPriorityComesFirst) {
  given(taking_turns().cpu(1));
  sweep("a", 1);
  pass(1h);
  finish("a0");
  pass(20h);
  sweep("b", 5);
  author = "a";
  submit(unit("a1").cpu(1));
  submit(unit("a2").cpu(1).priority(1));
  submit(unit("a3").cpu(1).priority(1));
  EXPECT_EQ(turns(4), "baab");
  const Box<OwnerTurns> kept = live(key_of(Kind::ClusterQueue, "q")).owner_turns;
  EXPECT_LT(kept->owners.front().recent, 2min);
}

TEST_F(OwnersOfUnits, QuotaThatComesFreeAtOnceIsSharedOut) {
  given(taking_turns().cpu(0));
  sweep("a", 9);
  sweep("b", 9);
  given(taking_turns().cpu(4));
  EXPECT_THAT(admitted(), ElementsAre("a0", "a1", "b0", "b1"));
}

TEST_F(OwnersOfUnits, ACapHoldsBackOnlyWhatWouldPassIt) {
  given(cluster_queue("q").cpu(8).annotation(annotation::owner_cap, "cpu=3"));
  author = "a";
  for (const auto& [name, cores] : {std::pair("two", 2), {"more", 2}, {"one", 1}, {"huge", 4}}) {
    submit(unit(name).cpu(cores));
  }
  sweep("b", 1);
  EXPECT_THAT(admitted(), ElementsAre("b0", "one", "two"));
  EXPECT_EQ(state("huge"), "pending ExceedsMaxQuota");
  EXPECT_EQ(message("more"), "It would take its owner past the queue's cap");
  EXPECT_EQ(explain(*this, unit_key("more")).message,
            "Its owner has 3 cpu, needs 2 more for it, and may have only 3 in cluster queue q.");
  finish("two");
  EXPECT_EQ(state("more"), "admitted");
}

TEST_F(OwnersOfUnits, AnArrayRunsSoManyAtOnceAndBlocksNobody) {
  given(cluster_queue("q").cpu(8).strict());
  for (const char* owner : {"a", "b"}) {
    sweep(owner, 4, [](UnitBuilder& next) {
      next.annotation(annotation::array, "sweep").annotation(annotation::array_limit, "2");
    });
  }
  EXPECT_THAT(admitted(), ElementsAre("a0", "a1", "b0", "b1"));
  EXPECT_EQ(explain(*this, unit_key("a2")).reason, "ArrayAtLimit");
  finish("a1");
  EXPECT_THAT(admitted(), ElementsAre("a0", "a2", "b0", "b1"));
}

TEST_F(OwnersOfUnits, TheWorkOfATurnDoesNotGrowWithTheSweep) {
  given(taking_turns().cpu(1));
  const auto work_of_a_turn = [&] {
    const std::int64_t before = engine().work();
    turns(1);
    return engine().work() - before;
  };
  sweep("a", 10);
  sweep("b", 10);
  const std::int64_t small = work_of_a_turn();
  sweep("c", 500);
  EXPECT_LT(work_of_a_turn(), 2 * small);
}

TEST_F(OwnersOfUnits, AClaimedVictimLosesItsQuotaAtTheEndOfTheLongestGrace) {
  given(cluster_queue("q").cpu(1).preempts().annotation(annotation::max_grace, "20s"));
  submit(unit("victim").cpu(1).claimable());
  run({unit_key("victim"), op::Claim{"worker", 1h}});
  submit(unit("urgent").cpu(1).priority(1));
  pass(19s);
  EXPECT_EQ(state("victim"), "evicting Preempted");
  pass(1s);
  EXPECT_THAT(admitted(), ElementsAre("urgent"));
}

TEST_F(OwnersOfUnits, ANewUnitWithoutATimeLimitGetsTheQueues) {
  given(cluster_queue("q").cpu(4).annotation(annotation::default_time_limit, "1m"));
  submit(unit("plain"));
  submit(limited("long", 600));
  put(unit("plain"));
  pass(61s);
  EXPECT_THAT(admitted(), ElementsAre("long"));
}

TEST_F(OwnersOfUnits, OnlyItsOwnerClaimsACommandAndOnlyByName) {
  given(cluster_queue("q").cpu(1));
  author = "a";
  submit(command("job"));
  EXPECT_THAT(attempt({local_queue_key("q"), op::Claim{"w", 1h}}), HasSubstr("no unit to claim"));
  EXPECT_THAT(attempt(upsert(command("job").annotation(annotation::command, "other"))),
              HasSubstr("cannot change"));
  author = "admin";
  EXPECT_THAT(attempt({unit_key("job"), op::Claim{"w", 1h}}), HasSubstr("nobody else may claim"));
  author = "a";
  run({unit_key("job"), op::Claim{"w", 1h}});
  run({unit_key("job"), op::Fail{.final = true, .exit_code = 3}, {.epoch = status("job").epoch}});
  EXPECT_EQ(status("job").progress->exit_code, 3);
}

TEST_F(OwnersOfUnits, ACommandThatMeetsNoWorkerTakesItsOwnersOthersOutOfLine) {
  given(cluster_queue("q").cpu(1));
  sweep("a", 600, [](UnitBuilder& next) { next.claimable().annotation(annotation::command, "f"); });
  author = "b";
  submit(command("next"));
  restart(1h);
  pass(14s);
  EXPECT_THAT(admitted(), ElementsAre("a0"));
  pass(1s);
  EXPECT_THAT(admitted(), ElementsAre("next"));
  finish("next");
  restart(1h);
  author = "a";
  submit(command("late"));
  EXPECT_THAT(admitted(), IsEmpty());
  for (const char* name : {"a0", "a599", "late"}) EXPECT_EQ(state(name), "pending NoWorker");

  run({unit_key("a0"), op::SetCondition{{.type = "WorkerMissing", .reason = "WorkerStarted"}}});
  EXPECT_THAT(admitted(), ElementsAre("a0"));
  for (const char* name : {"a599", "late"}) EXPECT_EQ(state(name), "pending WaitingForQuota");
}

TEST_F(OwnersOfUnits, AWorkerThatAnswersButIsTooSlowGetsLongerEachTime) {
  given(cluster_queue("q").cpu(1));
  submit(command("slow"));
  for (const auto allowed : {15s, 30s, 60s, 120s, 240s, 240s}) {
    SCOPED_TRACE(allowed.count());
    pass(allowed - 1s);
    EXPECT_EQ(state("slow"), "admitted");
    pass(1s);
    EXPECT_EQ(state("slow"), "pending NoWorker");
    run({unit_key("slow"), op::SetCondition{{.type = "WorkerMissing", .reason = "WorkerStarted"}}});
  }
}

TEST_F(OwnersOfUnits, ACommandSubmittedWithoutAWorkerPreemptsNobody) {
  given(cluster_queue("q").cpu(1).preempts());
  submit(unit("running").cpu(1));
  run({{create(command("first").priority(1).annotation(annotation::no_worker, "")),
        create(command("second").priority(1))}});
  EXPECT_EQ(state("running"), "admitted");
  EXPECT_EQ(explain(*this, unit_key("second")).message,
            "It is not considered for admission: its owner has no `sluice work` running.");
  run({unit_key("first"), op::Delete{}});
  EXPECT_EQ(state("running"), "evicting Preempted");
}

TEST_F(OwnersOfUnits, BadSettingsAreRefused) {
  for (const auto& [name, value] : {std::pair(annotation::owner_turns, "0s"),
                                    {annotation::owner_cap, "cpu"},
                                    {annotation::owner_cap, "gpu=1"},
                                    {annotation::owner_cap, "cpu=1,cpu=2"},
                                    {annotation::default_request, "cpu=-1"},
                                    {annotation::max_grace, "soon"}}) {
    EXPECT_THAT(attempt(upsert(cluster_queue("q").annotation(name, value))), HasSubstr(name));
  }
}

}  // namespace
}  // namespace sluice::test
