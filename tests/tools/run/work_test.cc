#include "tests/tools/run/run_fixture.h"

namespace sluice::test {
namespace {

class WorkCommand : public RunCommand {
 protected:
  Running work(const std::string& options, const std::string& script) {
    return std::make_unique<Process>(
        server().command(words("work -q q " + options + " -- sh -c", {script})));
  }
  void submit(const std::string& rest) const { ok("submit -q q --claimable " + rest); }
  std::string result(const std::string& name) const {
    ok("wait --for succeeded " + name);
    return ok("result " + name);
  }
};

// A command's stdout is its result, so these speak on stderr.
int await_command(Process& worker) { return std::stoi(words(worker.await_err("started")).back()); }
const std::string announce = "echo started $$ >&2; ";

TEST_F(WorkCommand, ThePayloadIsStdinAndStdoutTheResult) {
  const Running worker =
      work("", "echo $SLUICE_UNIT $SLUICE_ATTEMPT; cat; [ $SLUICE_ATTEMPT = 2 ]");
  submit("a --payload hello --backoff 1ms");
  submit("b --max-attempts 1");
  EXPECT_EQ(result("a"), "a 2\nhello");
  EXPECT_TRUE(has(refused("wait b --for succeeded"), "exited with code 1"));
}

TEST_F(WorkCommand, LargeStreamsPassAndTooMuchOutputFailsForGood) {
  const std::string bytes(1 << 20, 'x');
  server().directory().write("fits", bytes);
  server().directory().write("large", bytes + "!");
  for (const std::string name : {"fits", "large"}) {
    submit(name + " --payload-file " + server().directory() / name);
  }
  const Running worker = work("", "cat");
  EXPECT_TRUE(result("fits") == bytes);
  EXPECT_TRUE(has(refused("wait large --for succeeded"), "more to stdout"));
}

TEST_F(WorkCommand, SigtermLetsTheRunningCommandsEndAndClaimsNoMore) {
  for (const char* name : {"a", "b", "c"}) submit(name);
  const Running worker = work("--parallel 2", announce + until_let_go());
  await_command(*worker);
  await_command(*worker);
  worker->signal(SIGTERM);
  worker->await_err("claiming no more");
  let_go();
  EXPECT_EQ(worker->wait().code, 0);
  EXPECT_EQ(phases(), "a=finished b=finished c=admitted");
  ok("claim c --timeout 0s");
}

TEST_F(WorkCommand, ASecondSignalGivesTheUnitsBack) {
  submit("a --max-attempts 1");
  const Running worker = work("", announce + "exec sleep 600");
  const int command = await_command(*worker);
  worker->signal(SIGTERM);
  worker->await_err("claiming no more");
  worker->signal(SIGTERM);
  EXPECT_EQ(worker->wait().code, 0);
  EXPECT_TRUE(is_dead(command));
  ok("claim a --timeout 0s");
}

TEST_F(WorkCommand, APreemptedCommandIsStoppedAndCostsNoAttempt) {
  submit("a -r cpu=4 --max-attempts 1");
  const Running worker =
      work("", "trap 'exit 0' TERM; " + announce + until_let_go() + "; echo whole");
  const int first = await_command(*worker);
  preempt();
  ok("wait urgent --for admitted");
  EXPECT_TRUE(is_dead(first));
  let_go();
  ok("finish urgent");
  EXPECT_EQ(result("a"), "whole\n");
}

TEST_F(WorkCommand, NoCommandOutlivesAKilledWorker) {
  submit("a");
  const Running worker = work("", announce + "exec sleep 600");
  const int command = await_command(*worker);
  worker->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_dead(command); }));
  ok("claim a");
}

TEST_F(WorkCommand, ItOutlastsTheServerWhileItWorksAndWhileItWaits) {
  submit("a --max-attempts 1");
  const Running worker = work("", announce + until_let_go() + "; echo $SLUICE_UNIT");
  const int command = await_command(*worker);
  server().kill();
  let_go();
  EXPECT_TRUE(eventually([&] { return is_dead(command); }));
  server().start();
  EXPECT_EQ(result("a"), "a\n");
  server().restart();
  submit("b");
  EXPECT_EQ(result("b"), "b\n");
}

TEST_F(WorkCommand, AMistakeIsReportedBeforeAnyUnitIsTaken) {
  submit("a");
  EXPECT_TRUE(has(refused("work -q q -- no-such-program"), "no such program"));
  EXPECT_TRUE(has(refused("work -q nowhere -- true"), "nowhere"));
  EXPECT_TRUE(has(refused("work -q q --lease 0s -- true", 2), "--lease"));
  ok("claim a --timeout 0s");
}

}  // namespace
}  // namespace sluice::test
