// Failures, retries and results.

#include "engine/model/limits.h"
#include "tests/engine/asking.h"

namespace sluice::test {
namespace {

class Attempts : public Scenario {
 protected:
  Attempts() { given(cluster_queue("q").cpu(1)); }

  Revision claim(std::string_view name) {
    run({unit_key(name), op::Claim{"worker", 1min}});
    return status(name).epoch;
  }
  std::string report(std::string_view name, Action action) {
    return attempt({unit_key(name), std::move(action), {.epoch = claim(name)}});
  }
  const UnitProgress& progress(std::string_view name) const { return progress_of(status(name)); }
};

TEST_F(Attempts, EachFailureDoublesTheWaitAndTheLastIsFinal) {
  submit(unit("a").cpu(1).claimable({.max_attempts = 3, .backoff = 10s}));
  for (const Duration wait : {10s, 20s}) {
    EXPECT_EQ(report("a", op::Fail{format_duration(wait)}), "ok");
    EXPECT_EQ(reserved_cores("q"), 0);
    restart();
    pass(wait - 1s);
    EXPECT_THAT(units_in(Phase::Pending), ElementsAre("a"));
    pass(1s);
    EXPECT_EQ(state("a"), "admitted");
  }
  EXPECT_EQ(report("a", op::Fail{"the last"}), "ok");
  EXPECT_EQ(condition(unit_key("a"), "Finished"), "True Failed: the last");
  std::vector<std::string> errors;
  for (const FailedAttempt& error : progress("a").errors) {
    errors.push_back(error.holder.str() + " " + error.message.str());
  }
  EXPECT_THAT(errors, ElementsAre("worker 10s", "worker 20s", "worker the last"));
}

TEST_F(Attempts, ALostLeaseCountsAndAReleaseDoesNot) {
  submit(unit("a").claimable({.max_attempts = 2}));
  EXPECT_EQ(report("a", op::Release{}), "ok");
  claim("a");
  pass(2min);
  EXPECT_EQ(progress("a").failed_attempts, 1);
  EXPECT_EQ(report("a", op::Fail{}), "ok");
  EXPECT_EQ(outcome_of(status("a")), "failed");
}

TEST_F(Attempts, AFinalFailureOrAUnitWithoutWorkersHasNoNext) {
  submit(unit("a").claimable());
  submit(unit("b"));
  EXPECT_EQ(report("a", op::Fail{.final = true}), "ok");
  run({unit_key("b"), op::Fail{}});
  EXPECT_THAT(units_in(Phase::Finished), ElementsAre("a", "b"));
}

TEST_F(Attempts, OnlyTheHolderFailsAnAttemptAndOnlyOnce) {
  submit(unit("a").claimable());
  const Precondition held{.epoch = claim("a")};
  EXPECT_THAT(attempt({unit_key("a"), op::Fail{}}), HasSubstr("give its epoch"));
  run({unit_key("a"), op::Fail{}, held});
  for (const Action& late : {Action(op::Fail{}), Action(op::Finish{.result = "late"})}) {
    EXPECT_THAT(attempt({unit_key("a"), late, held}), HasSubstr("has been released"));
  }
  EXPECT_EQ(progress("a").failed_attempts, 1);
}

TEST_F(Attempts, AUnitThatWasSubmittedClaimedCanFailWhileItWaits) {
  submit(unit("plain").cpu(2));
  EXPECT_THAT(attempt({unit_key("plain"), op::Fail{}}), HasSubstr("cannot be failed"));
  run({unit_key("held"), op::Create{unit("held").cpu(2), false, Claim{"script", 1min}}});
  run({unit_key("held"), op::Fail{"gave up"}, {.epoch = status("held").epoch}});
  EXPECT_EQ(condition(unit_key("held"), "Finished"), "True Failed: gave up");
}

TEST_F(Attempts, ARetryGivesAllAttemptsAgainAtTheBackOfTheQueue) {
  submit(unit("a").cpu(1).claimable({.max_attempts = 2}));
  submit(unit("b").cpu(1));
  submit(unit("c").cpu(1));
  EXPECT_THAT(attempt({unit_key("a"), op::Retry{}}), HasSubstr("has not failed"));
  EXPECT_EQ(report("a", op::Fail{"first", true}), "ok");
  const Revision old_epoch = status("a").epoch;
  pass(1s);
  run({unit_key("a"), op::Retry{}});
  EXPECT_NE(attempt({unit_key("a"), op::Finish{}, {.epoch = old_epoch}}), "ok");
  finish("b");
  EXPECT_EQ(state("c"), "admitted");
  finish("c");
  EXPECT_EQ(report("a", op::Fail{"second"}), "ok");
  EXPECT_THAT(units_in(Phase::Pending), ElementsAre("a"));
  EXPECT_EQ(progress("a").errors.size(), 2);
  EXPECT_THAT(explain(*this, unit_key("a")).notes, testing::Contains(HasSubstr("\"second\"")));
}

TEST_F(Attempts, TheOldestErrorsGoFirst) {
  submit(unit("a").claimable({.max_attempts = 9, .backoff = 0s}));
  for (const char letter : std::string("abcdef")) {
    EXPECT_EQ(report("a", op::Fail{std::string(limits::condition_message_bytes_max, letter)}),
              "ok");
  }
  ASSERT_EQ(progress("a").errors.size(), 4);
  EXPECT_EQ(progress("a").errors.front().message.view().front(), 'c');
}

TEST_F(Attempts, TheLargestResultFitsBesideALargePayload) {
  submit(unit("a").with([](UnitSpec& spec) { spec.payload = std::string(1'500'000, 'p'); }));
  const std::string largest(limits::result_bytes_max, '\xff');
  EXPECT_THAT(attempt({unit_key("a"), op::Finish{.result = largest + '!'}}), HasSubstr("limit"));
  EXPECT_EQ(state("a"), "admitted");
  run({unit_key("a"), op::Finish{.result = largest}});
  run({unit_key("a"), op::Finish{.result = "a repeated finish changes nothing"}});
  EXPECT_EQ(write_status("a", [](UnitStatus& written) { written.progress = {}; }), "ok");
  EXPECT_TRUE(progress("a").result == largest);
}

}  // namespace
}  // namespace sluice::test
