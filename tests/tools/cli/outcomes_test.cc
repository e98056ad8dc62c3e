// Failures, results, delays and dependencies on the command line.

#include "tests/support/command_line.h"

namespace sluice::test {
namespace {

class Outcomes : public CommandLine {
 protected:
  Outcomes() { ok("create queue q --quota cpu=4"); }

  // The option with which its holder speaks.
  std::string claim(const std::string& name) const {
    return " --epoch " + words(ok("claim " + name)).back();
  }
};

TEST_F(Outcomes, AUnitFailsUntilItsLastAttemptAndIsRetried) {
  ok("submit a -q q --claimable --max-attempts 2 --backoff 1ms");
  EXPECT_TRUE(has(server().sluice(words("fail a -m first" + claim("a"))).err, "1 of 2 attempts"));
  Process waiting(server().command(words("wait a --for succeeded")));
  ok("fail a -m second" + claim("a"));
  EXPECT_EQ(waiting.wait().code, 1);
  EXPECT_TRUE(has(waiting.err(), "has failed"));
  EXPECT_EQ(ok("wait a --for failed"), "unit default/a has failed\n");
  EXPECT_TRUE(has(refused("result a"), "has not succeeded"));

  server().restart();
  EXPECT_TRUE(has(ok("describe a"), " first\n"));
  EXPECT_EQ(ok("get units --outcome failed -o name"), "unit/a\n");
  ok("retry a");
  ok("fail a --final" + claim("a"));
  EXPECT_EQ(phases(), "a=finished");
}

TEST_F(Outcomes, ARetryWouldOnlyHoldTheQuotaOfACommandThatHasEnded) {
  EXPECT_EQ(server().sluice(words("run --name a -q q -- false")).code, 1);
  EXPECT_TRUE(has(refused("retry a"), "run that again"));
}

TEST_F(Outcomes, AResultIsItsBytes) {
  const std::string bytes = std::string("\0\xff\r\n  ", 6) + std::string((1 << 20) - 6, 'r');
  server().directory().write("fits", bytes);
  server().directory().write("large", bytes + "!");
  ok("submit a -q q --payload-file " + server().directory() / "fits");
  EXPECT_TRUE(has(refused("finish a --result-file " + server().directory() / "large"), "limit"));
  ok("finish a --result-file " + server().directory() / "fits");
  server().restart();
  EXPECT_TRUE(server().sluice({"result", "a"}).out == bytes);
  EXPECT_TRUE(has(refused("wait a --for failed"), "has succeeded"));
  EXPECT_EQ(ok("get units --outcome succeeded -o name"), "unit/a\n");
}

TEST_F(Outcomes, AChainIsRetriedInItsOrder) {
  ok("submit z -q q --claimable");
  ok("submit done -q q");
  ok("finish done");
  server().restart();
  ok("submit y -q q --after z,done");
  ok("submit x -q q --after y");
  EXPECT_TRUE(has(ok("explain y"), "the success of z (admitted)."));
  ok("fail z --final -m broken" + claim("z"));
  EXPECT_TRUE(has(refused("wait x --for succeeded"), "on z, which has finished as Failed: broken"));
  server().restart();
  EXPECT_TRUE(has(refused("retry x"), "retry that first"));
  ok("retry --queue q");
  EXPECT_EQ(phases(), "done=finished x=pending y=pending z=admitted");
  ok("finish z" + claim("z"));
  ok("wait y --for admitted");
}

TEST_F(Outcomes, AStartCanBePutOff) {
  EXPECT_TRUE(has(ok("submit a -q q --delay 10m"), "Delayed"));
  EXPECT_TRUE(has(ok("submit b -q q --not-before 2200-01-01T02:00:00+02:00"), "2200-01-01T00:00"));
  ok("submit c -q q --delay 50ms");
  ok("wait c --for admitted");
  EXPECT_TRUE(has(refused("submit d -q q --not-before tomorrow", 2), "must be a time"));
  EXPECT_TRUE(has(refused("submit d -q q --after a,nobody"), "nobody does not exist"));
  EXPECT_TRUE(has(refused("submit d -q q --backoff 1s", 2), "--claimable"));
}

}  // namespace
}  // namespace sluice::test
