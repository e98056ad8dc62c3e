#include "tests/tools/run/run_fixture.h"

namespace sluice::test {
namespace {

// Says when it has run for longer than a lease of 2s.
const std::string outlaster = "echo started $$; sleep 3; echo outlasted; ";

void stop_with(int signal, Process& job) {
  job.signal(signal);
  eventually("it stops", [&] { return process_state(job.pid()) == 'T'; });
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

TEST_F(RunCommand, RecordsASuccessAfterItHasStoppedWaitingForTheServer) {
  const Running job = start("--lease 1h", "echo started $$; " + until_let_go());
  const int guardian = parent_of(await_start(*job));
  server().kill();
  let_go();
  // Only a signal that comes once the command has gone ends the wait for the server.
  eventually("the command has gone", [&] { return is_dead(guardian); });
  eventually("it stops waiting", [&] {
    job->signal(SIGTERM);
    return is_dead(job->pid());
  });
  EXPECT_TRUE(job->wait().ok()) << job->wait();
  server().start();
  ok("wait job --for finished");
  EXPECT_TRUE(has(ok("get unit job"), "finished Succeeded"));
}

TEST_F(RunCommand, RidesOutAServerThatStallsForLongerThanItsLease) {
  const Running job = start("--lease 2s", outlaster + until_let_go());
  await_start(*job);
  server().process().signal(SIGSTOP);
  job->await_out("outlasted");
  server().process().signal(SIGCONT);
  EXPECT_EQ(phases(), "job=admitted");
  let_go();
  EXPECT_TRUE(job->wait().ok()) << job->wait();
  EXPECT_TRUE(has(ok("get unit job"), "finished Succeeded"));
}

TEST_F(RunCommand, OverTcpAStalledServerMeansSigtermAndThenSigkill) {
  server().flags() = {"--listen", "127.0.0.1:0"};
  server().restart();
  Process job(sluice_command(
      words("--server " + server().tcp_address() + " run -q q --lease 4s --grace 1h -- sh -c",
            {"trap 'echo saving' TERM; echo started $$; while :; do sleep 0.05; done"})));
  const int command = await_start(job);
  server().process().signal(SIGSTOP);
  EXPECT_EQ(job.wait().code, 75);
  EXPECT_TRUE(has(job.out(), "saving"));
  EXPECT_TRUE(has(job.err(), "could not renew its lease"));
  EXPECT_TRUE(is_dead(command));
}

TEST_F(RunCommand, KeepsItsClaimWhileItIsStoppedAndTheServerRestarts) {
  const Running job = start("--lease 2s", idler);
  const int command = await_start(*job);
  stop_with(SIGTSTP, *job);
  server().restart();
  outlast("3s");
  EXPECT_EQ(phases(), "job=admitted");
  EXPECT_EQ(process_state(command), 'T');
  job->signal(SIGCONT);
  EXPECT_TRUE(eventually([&] { return process_state(command) == 'S'; }));
}

TEST_F(RunCommand, KeepsItsClaimWhileItIsStoppedOverTcp) {
  server().flags() = {"--listen", "127.0.0.1:0"};
  server().restart();
  Process job(sluice_command(
      words("--server " + server().tcp_address() + " run --name job -q q --lease 2s -- sh -c",
            {"echo started $$; " + until_let_go()})));
  await_start(job);
  stop_with(SIGSTOP, job);
  outlast("3s");
  EXPECT_EQ(phases(), "job=admitted");
  job.signal(SIGCONT);
  let_go();
  EXPECT_TRUE(job.wait().ok()) << job.wait();
}

// As `docker pause` does.
TEST_F(RunCommand, KeepsItsClaimWhileAllItsProcessesAreFrozen) {
  const Running job = start("--lease 2s", "echo started $$; " + until_let_go());
  const int guardian = parent_of(await_start(*job));
  const int holder = parent_of(guardian);
  for (const int pid : {job->pid(), holder, guardian}) {
    kill(pid, SIGSTOP);
    eventually("it stops", [&] { return process_state(pid) == 'T'; });
  }
  outlast("3s");
  EXPECT_EQ(phases(), "job=admitted");
  for (const int pid : {guardian, holder, job->pid()}) kill(pid, SIGCONT);
  let_go();
  EXPECT_TRUE(job->wait().ok()) << job->wait();
}

TEST_F(RunCommand, MakesWayForAPreemptorWhileItIsStopped) {
  const Running job = start("--lease 1h --grace 1h", idler);
  const int command = await_start(*job);
  stop_with(SIGTSTP, *job);
  preempt();
  ok("wait urgent --for admitted");
  EXPECT_TRUE(is_dead(command));
  job->signal(SIGCONT);
  EXPECT_EQ(job->wait().code, 75);
}

TEST_F(RunCommand, DoesNotStartTheCommandWhileItIsStopped) {
  ok("submit first -q q -r cpu=1");
  const Running job = start("", "echo started");
  job->await_err("is pending");
  stop_with(SIGTSTP, *job);
  ok("finish first");
  outlast("300ms");
  EXPECT_EQ(phases(), "first=finished job=admitted");
  EXPECT_EQ(job->out(), "");
  job->signal(SIGCONT);
  EXPECT_EQ(job->wait().out, "started\n");
}

TEST_F(RunCommand, MakesWayForAPreemptorWhileNobodyReadsItsStderr) {
  Process shell({"sh", "-c",
                 "exec 3>&1;" + quoted("--lease 1h", "echo started $$ >&3; exec yes") +
                     " 2>&1 | (" + until_let_go() + "; grep -v ^y)"});
  const int command = await_start(shell);
  eventually("the pipe is full", [&] { return process_state(command) == 'S'; });
  preempt();
  ok("wait urgent --for admitted");
  let_go();
  EXPECT_TRUE(has(shell.wait().out, "stopping the command"));
}

}  // namespace
}  // namespace sluice::test
