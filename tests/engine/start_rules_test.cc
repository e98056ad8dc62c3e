// Delays and dependencies.

#include <random>

#include "tests/engine/asking.h"
#include "tests/engine/story_count.h"

namespace sluice::test {
namespace {

UnitBuilder starting(std::string_view name, const StartRule& rule) {
  return unit(name).cpu(1).with([&](UnitSpec& spec) { spec.start = rule; });
}

class StartRules : public Scenario {
 protected:
  StartRules() { given(cluster_queue("q").cpu(2).strict()); }

  void fail_for_good(std::string_view name) { run({unit_key(name), op::Fail{"no disk", true}}); }
  std::string ending(std::string_view name) const { return condition(unit_key(name), "Finished"); }
};

TEST_F(StartRules, ADelayedUnitHoldsNothingAndBlocksNobody) {
  submit(starting("later", {.delay = 10min}).priority(9));
  submit(starting("latest", {.delay = 1min, .not_before = now().wall + 1h}));
  submit(starting("past", {.not_before = now().wall - 1h}));
  EXPECT_EQ(state("later"), "pending Delayed");
  EXPECT_EQ(state("past"), "admitted");
  EXPECT_THAT(explain(*this, unit_key("later")).message, HasSubstr("which is in 10m"));

  restart(9min);
  pass(59s);
  EXPECT_EQ(state("later"), "pending Delayed");
  pass(1s);
  EXPECT_EQ(state("later"), "admitted");
  finish("later");
  EXPECT_EQ(state("latest"), "pending Delayed");
  restart(1h);
  EXPECT_EQ(state("latest"), "admitted");
}

TEST_F(StartRules, AUnitWaitsForAllThatItNames) {
  submit(unit("done"));
  finish("done");
  submit(unit("a"));
  submit(unit("b").claimable());
  submit(starting("last", {.after = {"a", "done", "b"}}).priority(9));
  submit(unit("other").cpu(1));
  EXPECT_EQ(state("other"), "admitted");
  EXPECT_EQ(explain(*this, unit_key("last")).message,
            "It waits for the success of a (admitted), b (admitted).");
  EXPECT_THAT(estimate(*this, local_queue_key("q")).assumptions,
              testing::Contains("Units that wait for others go on waiting."));
  finish("a");
  remove(unit_key("a"));
  run({unit_key("b"), op::Fail{"It has more attempts"}});
  restart();
  EXPECT_EQ(state("last"), "pending WaitingForDependencies");
  finish("b");
  EXPECT_EQ(state("last"), "admitted");
}

TEST_F(StartRules, NobodyCanReserveItEarlyOrChangeItsRule) {
  submit(starting("a", {.delay = 1h}));
  submit(starting("b", {.after = {"a"}}));
  for (const char* name : {"a", "b"}) {
    EXPECT_NE(attempt({unit_key(name), op::Reserve{}}), "ok");
    const auto drop_rule = [](Definition& all) { std::get<UnitSpec>(all.spec).start = {}; };
    EXPECT_THAT(write_definition(unit_key(name), drop_rule), HasSubstr("cannot change"));
  }
  EXPECT_EQ(reserved_cores("q"), 0);
}

TEST_F(StartRules, AMissingNameOrACycleIsRefused) {
  EXPECT_THAT(attempt(create(starting("a", {.after = {"b"}}))), HasSubstr("b does not exist"));
  EXPECT_THAT(attempt(create(starting("a", {.after = {"a"}}))), HasSubstr("cycle"));
  const Transaction cycle{
      {create(starting("a", {.after = {"b"}})), create(starting("b", {.after = {"a"}}))}};
  EXPECT_THAT(attempt(cycle), HasSubstr("cycle"));
  EXPECT_EQ(state("a"), "gone");
}

TEST_F(StartRules, AFailureGoesDownTheChainWithItsCause) {
  submit(unit("a"));
  submit(starting("b", {.after = {"a"}}));
  submit(starting("c", {.after = {"b"}}));
  fail_for_good("a");
  submit(starting("late", {.after = {"a"}}));
  for (const char* name : {"b", "c", "late"}) {
    EXPECT_EQ(ending(name),
              "True DependencyFailed: It depends on a, which has finished as Failed: no disk");
  }

  EXPECT_THAT(attempt({unit_key("b"), op::Retry{{"a"}}}), HasSubstr("retry that first"));
  run({{{unit_key("a"), op::Retry{}},
        {unit_key("b"), op::Retry{{"a"}}},
        {unit_key("c"), op::Retry{{"b"}}}}});
  finish("a");
  EXPECT_EQ(state("b"), "admitted");
  EXPECT_EQ(state("c"), "pending WaitingForDependencies");
}

TEST_F(StartRules, ADeletionFailsThemEvenIfTheNameIsTakenAgain) {
  submit(unit("a"));
  submit(starting("b", {.after = {"a"}}));
  run({{{unit_key("a"), op::Delete{}}, create(unit("a")), {unit_key("a"), op::Finish{}}}});
  EXPECT_EQ(ending("b"), "True DependencyFailed: It depends on a, which was deleted");
  EXPECT_THAT(attempt({unit_key("b"), op::Retry{{"a"}}}), HasSubstr("was deleted"));
}

TEST_F(StartRules, ASuccessCountsThoughItsUnitGoesAtOnce) {
  configure({.keep_finished = 0s});
  for (const bool is_deleted : {false, true}) {
    submit(unit("a"));
    Transaction many;
    for (int i = 0; i < 600; ++i) {
      many.operations.push_back(create(
          starting(std::string(is_deleted ? "x" : "y") + std::to_string(i), {.after = {"a"}})));
    }
    run(many);
    Transaction ending_it{{{unit_key("a"), op::Finish{}}}};
    if (is_deleted) ending_it.operations.emplace_back(unit_key("a"), op::Delete{});
    run(ending_it);
    EXPECT_EQ(state("a"), "gone");
  }
  EXPECT_EQ(units_in(Phase::Pending).size(), 1198);
}

// The world restarts at random, also in the middle of a cascade.
TEST(StartRuleProperties, EveryUnitEndsAsItsGraphSays) {
  for (unsigned seed = 0; seed < story_count() && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    std::mt19937 random(seed);
    EngineOptions options;
    options.cascade_changes_max = 1;
    World world(options);
    world.given(cluster_queue("q").cpu(3));
    world.between_transactions = [&] {
      if (random() % 8 == 0) world.restart();
    };
    std::map<std::string, bool> works;
    std::map<std::string, bool> succeeds;
    const auto end_one = [&] {
      const std::vector<std::string> running = world.units_in(Phase::Admitted);
      if (running.empty()) return false;
      const std::string& name = running[random() % running.size()];
      if (const Box<StartRule>& start =
              world.stored().at(unit_key(name))->spec_as<UnitSpec>().start) {
        for (const Text& first : start->after) {
          EXPECT_EQ(outcome_of(world.status(first)), "succeeded");
        }
      }
      world.run({unit_key(name), works[name] ? Action(op::Finish{}) : op::Fail{}});
      return true;
    };
    for (int i = 0; i < 40; ++i) {
      const std::string name = "u" + std::to_string(i);
      StartRule rule;
      bool can_start = true;
      for (const auto& [earlier, does_succeed] : succeeds) {
        if (random() % 10 != 0) continue;
        rule.after.push_back(earlier);
        can_start &= does_succeed;
      }
      works[name] = random() % 12 != 0;
      succeeds[name] = can_start && works[name];
      world.submit(starting(name, rule));
      if (random() % 4 == 0) end_one();
    }
    while (end_one()) {
    }
    for (const auto& [name, expected] : succeeds) {
      EXPECT_EQ(outcome_of(world.status(name)), expected ? "succeeded" : "failed") << name;
    }
  }
}

}  // namespace
}  // namespace sluice::test
