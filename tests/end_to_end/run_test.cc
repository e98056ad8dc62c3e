#include <csignal>
#include <fstream>
#include <memory>

#include "tests/end_to_end/command_line.h"

namespace sluice::test {
namespace {

using Running = std::unique_ptr<Process>;

// Scripts that say when they are up. The second also names a process in its group that ignores
// SIGTERM.
constexpr const char* idler = "echo started $$; exec sleep 600";
constexpr const char* stubborn_parent =
    "sh -c 'trap \"\" TERM; echo started $$; exec sleep 600' & wait";

// 'S' for sleeping, 'T' for stopped, and so on; 'Z' also if there is no such process.
char process_state(int pid) {
  std::ifstream stat("/proc/" + std::to_string(pid) + "/stat");
  std::string line;
  return std::getline(stat, line) ? line.at(line.rfind(')') + 2) : 'Z';
}

bool is_dead(int pid) { return process_state(pid) == 'Z'; }
int await_start(Process& process) { return std::stoi(words(process.await_out("started")).back()); }

class RunCommand : public CommandLine {
 protected:
  RunCommand() { ok("create queue q --quota cpu=4 --preempt LowerPriority"); }

  // As the unit "job", which takes the whole quota.
  Arguments line(const std::string& options, const std::string& script) {
    return server().command(
        words("run --name job -q q -r cpu=4 " + options + " -- sh -c", {script}));
  }
  Running start(const std::string& options, const std::string& script) {
    return std::make_unique<Process>(line(options, script));
  }
  void preempt() const { ok("submit urgent -q q -r cpu=4 --priority 9"); }

  // Takes as long as a lease of that length does, by the server's own clock.
  void outlast(const std::string& lease) const {
    ok("create queue clock --quota cpu=1 -n clock");
    ok("submit tick -q clock -n clock --claimable --max-attempts 1");
    ok("claim tick -n clock --lease " + lease);
    ok("wait tick -n clock --for finished");
  }
};

TEST_F(RunCommand, PassesInputOutputAndTheExitCodeThrough) {
  const Exit exit =
      run(line("--quiet",
               "cat; echo $SLUICE_NAMESPACE/$SLUICE_UNIT >&2; [ -n \"$SLUICE_EPOCH\" ] && exit 7"),
          {.input = "data"});
  EXPECT_EQ(exit.code, 7);
  EXPECT_EQ(exit.out, "data");
  EXPECT_EQ(exit.err, "default/job\n");
  EXPECT_TRUE(has(ok("describe job"), "Reason: Failed: The command exited with code 7"));
}

TEST_F(RunCommand, TakesItsCommandLiterallyAndNamesTheUnitAfterIt) {
  EXPECT_EQ(ok("run -q q -- /bin/echo [a,b] -- --help"), "[a,b] -- --help\n");
  const Arguments row = words(ok("get units").substr(ok("get units").find('\n')));
  EXPECT_TRUE(row.at(0).starts_with("echo-")) << row.at(0);
  EXPECT_EQ(row.at(3), "Succeeded");
}

TEST_F(RunCommand, ACommandThatCannotRunFailsAsInAShell) {
  EXPECT_TRUE(has(refused("run --quiet --name job -q q -- no-such-program", 127),
                  R"(cannot run "no-such-program")"));
  EXPECT_EQ(phases(), "job=finished");
  EXPECT_TRUE(has(refused("run --name job -q q -- true"), "already exists"));
  refused("run -q q", 2);
}

TEST_F(RunCommand, ShowsWhyItWaitsAndStartsOnlyOnceAdmitted) {
  ok("submit first -q q -r cpu=1");
  const Running job = start("--lease 3s", "echo started");
  job->await_err("unit default/job is pending (WaitingForQuota: ");
  outlast("4s");
  EXPECT_EQ(job->out(), "");
  ok("finish first");
  EXPECT_TRUE(job->wait().ok());
  EXPECT_EQ(job->out(), "started\n");
}

TEST_F(RunCommand, LeavesTheQueueWhenItsWaitIsEnded) {
  ok("submit first -q q -r cpu=1");
  EXPECT_EQ(start("--timeout 50ms", idler)->wait().code, 1);
  EXPECT_EQ(phases(), "first=admitted job=finished");
  ok("delete job");

  Running job = start("", idler);
  job->await_err("is pending");
  job->signal(SIGTERM);
  EXPECT_EQ(job->wait().code, 128 + SIGTERM);
  EXPECT_EQ(phases(), "first=admitted job=finished");
  ok("delete job");

  job = start("", idler);
  job->await_err("is pending");
  ok("delete job");
  EXPECT_EQ(job->wait().code, 1);
  EXPECT_EQ(job->out(), "");
}

TEST_F(RunCommand, PassesSignalsOn) {
  // It starts nothing later: a shell whose child is stopped within a vfork cannot itself be
  // stopped.
  const Running job = start("",
                            "trap '' USR1; sleep 1000 & trap 'echo got USR1' USR1; "
                            "echo started $$; while :; do wait; done");
  const int command = await_start(*job);
  job->signal(SIGUSR1);
  job->await_out("got USR1");
  job->signal(SIGTSTP);
  EXPECT_TRUE(eventually([&] { return process_state(job->pid()) == 'T'; }));
  EXPECT_EQ(process_state(command), 'T');
  job->signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return process_state(command) != 'T'; }));
  job->signal(SIGTERM);
  EXPECT_EQ(job->wait().code, 128 + SIGTERM);
  EXPECT_EQ(phases(), "job=finished");
}

TEST_F(RunCommand, LendsTheTerminalToACommandThatReadsIt) {
  std::string command;
  for (const std::string& word : line("--quiet", "read name; echo hello $name"))
    command += " '" + word + "'";
  const Exit exit =
      run({"script", "--quiet", "--return", "--command", command, "/dev/null"}, {.input = "you\n"});
  EXPECT_TRUE(exit.ok()) << exit;
  EXPECT_TRUE(has(exit.out, "hello you"));
}

TEST_F(RunCommand, OnPreemptionHoldsTheQuotaUntilTheCommandHasEnded) {
  const std::string saved = server().directory() / "saved";
  const Running job = start("--grace 1h", "trap 'echo saving; until [ -e " + saved +
                                              " ]; do sleep 0.02; done; exit 0' TERM; "
                                              "echo started $$; while :; do sleep 0.05; done");
  await_start(*job);
  preempt();
  job->await_out("saving");
  EXPECT_EQ(phases(), "job=evicting urgent=pending");
  server().directory().write("saved", "");
  EXPECT_EQ(job->wait().code, 75);
  EXPECT_TRUE(has(job->err(), "is evicting (Preempted: "));
  EXPECT_EQ(phases(), "job=finished urgent=admitted");
  EXPECT_TRUE(has(ok("history job"), " released "));
}

TEST_F(RunCommand, KillsTheWholeGroupAfterTheGracePeriod) {
  const Running job = start("--grace 100ms", stubborn_parent);
  const int stubborn = await_start(*job);
  preempt();
  ok("wait urgent --for admitted");
  EXPECT_TRUE(is_dead(stubborn));
  EXPECT_EQ(job->wait().code, 75);
}

TEST_F(RunCommand, WaitsAgainIfAskedTo) {
  const std::string marker = server().directory() / "ran";
  const Running job =
      start("--requeue", "[ -e " + marker + " ] && exit 0; touch " + marker + "; " + idler);
  const int first = await_start(*job);
  preempt();
  job->await_err("is pending");
  EXPECT_TRUE(is_dead(first));
  EXPECT_EQ(phases(), "job=pending urgent=admitted");
  ok("finish urgent");
  EXPECT_TRUE(job->wait().ok()) << job->wait();
  EXPECT_TRUE(has(ok("get unit job"), "finished Succeeded"));
}

TEST_F(RunCommand, DoesNotWaitAgainAfterItsTimeLimitOrItsDeletion) {
  EXPECT_EQ(start("--requeue --time-limit 1s", idler)->wait().code, 75);
  EXPECT_TRUE(has(ok("describe job"), "MaximumExecutionTimeExceeded"));
  ok("delete job");

  const Running job = start("--requeue", idler);
  await_start(*job);
  ok("delete job");
  EXPECT_EQ(job->wait().code, 75);
  EXPECT_EQ(phases(), "");
}

TEST_F(RunCommand, EndsWhatTheCommandLeavesBehind) {
  const Running job = start("", "sleep 600 & echo started $!");
  const int left = await_start(*job);
  EXPECT_TRUE(job->wait().ok());
  EXPECT_TRUE(is_dead(left));
}

TEST_F(RunCommand, RidesOutARestartThatIsLongerThanItsLease) {
  const std::string done = server().directory() / "done";
  const Running job = start("--lease 3s", "echo started $$; sleep 5; echo outlasted; until [ -e " +
                                              done + " ]; do sleep 0.02; done");
  await_start(*job);
  server().kill();
  job->await_out("outlasted");
  server().start();
  outlast("4s");
  EXPECT_EQ(phases(), "job=admitted");
  server().directory().write("done", "");
  EXPECT_TRUE(job->wait().ok()) << job->wait();
  EXPECT_TRUE(has(ok("get unit job"), "finished Succeeded"));
}

TEST_F(RunCommand, FinishesItsUnitWhenTheServerIsBack) {
  const Running job = start("", idler);
  const int command = await_start(*job);
  server().kill();
  job->signal(SIGTERM);
  EXPECT_TRUE(eventually([&] { return is_dead(command); }));
  server().start();
  EXPECT_EQ(job->wait().code, 128 + SIGTERM);
  EXPECT_TRUE(has(ok("describe job"), "The command exited with code 143"));
}

TEST_F(RunCommand, KillsTheCommandWhenAServerThatIsRunningDoesNotAnswer) {
  const Running job = start("--lease 3s", stubborn_parent);
  const int stubborn = await_start(*job);
  server().process().signal(SIGSTOP);
  EXPECT_EQ(job->wait().code, 75);
  EXPECT_TRUE(is_dead(stubborn));
  EXPECT_TRUE(has(job->err(), "could not renew its lease"));
}

TEST_F(RunCommand, CannotTellOverTcpThatNoServerIsRunning) {
  server().flags() = {"--listen", "127.0.0.1:0"};
  server().restart();
  Process job(sluice_command(
      words("--server " + server().tcp_address() + " run -q q --lease 3s -- sh -c", {idler})));
  const int command = await_start(job);
  server().kill();
  EXPECT_EQ(job.wait().code, 75);
  EXPECT_TRUE(is_dead(command));
}

TEST_F(RunCommand, KillsTheCommandAtOnceIfTheQuotaIsTakenByForce) {
  const Running job = start("--grace 1h", stubborn_parent);
  const int stubborn = await_start(*job);
  ok("finish job --force");
  EXPECT_EQ(job->wait().code, 75);
  EXPECT_TRUE(is_dead(stubborn));
}

TEST_F(RunCommand, TakesTheCommandWithItWhenItIsKilled) {
  const Running job = start("--lease 1h", stubborn_parent);
  const int stubborn = await_start(*job);
  job->signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return is_dead(stubborn); }));
  EXPECT_EQ(phases(), "job=admitted");
}

TEST_F(RunCommand, LosesTheCommandAndTheQuotaIfItIsStoppedForALease) {
  const Running job = start("--lease 3s", stubborn_parent);
  const int stubborn = await_start(*job);
  job->signal(SIGSTOP);
  ok("wait job --for finished");
  EXPECT_TRUE(eventually([&] { return is_dead(stubborn); }));
  job->signal(SIGCONT);
  EXPECT_EQ(job->wait().code, 75);
}

}  // namespace
}  // namespace sluice::test
