#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "tests/tools/run/run_fixture.h"

namespace sluice::test {
namespace {

// Every descendant inherits a lock, which is free again only when the last has gone.
class Descendants : public RunCommand {
 protected:
  // The scripts end by themselves once the test's directory has gone.
  Running start_family(const std::string& options, const std::string& then) {
    const std::string deaf = "trap '' TERM; ";
    const std::string idle = "while [ -e " + lock_ + " ]; do sleep 0.2; done";
    server().directory().write("idle", deaf + "echo up; " + idle);
    server().directory().write(
        "hop", deaf + "[ $# = 0 ] && echo up; [ -e " + lock_ + " ] && setsid sh $0 again &");
    server().directory().write("breed", deaf + "echo up; while [ -e " + lock_ +
                                            " ]; do setsid sleep 2 & sleep 0.01; done");
    Running job = start(options, "cd " + server().directory() / "." + "; exec 9>" + lock_ +
                                     "; flock 9; timeout 600 sh idle & (setsid sh idle &); "
                                     "sh hop; setsid sh breed & echo started $$; " +
                                     then);
    eventually("all are up", [&] { return words(job->out()).size() == 6; });
    EXPECT_FALSE(all_gone());
    return job;
  }

  bool all_gone() const {
    const int file = open(lock_.c_str(), O_RDONLY | O_CLOEXEC);
    const bool free = flock(file, LOCK_EX | LOCK_NB) == 0;
    close(file);
    return free;
  }

 private:
  const std::string lock_ = server().directory() / "lock";
};

TEST_F(Descendants, AreGoneBeforeAPreemptorIsAdmitted) {
  const Running job = start_family("--grace 100ms", "wait");
  preempt();
  ok("wait urgent --for admitted");
  EXPECT_TRUE(all_gone());
  EXPECT_EQ(job->wait().code, 75);
}

TEST_F(Descendants, AreGoneBeforeTheUnitOfACommandThatHasExitedIsFinished) {
  const Running job = start_family("--grace 100ms", until_let_go());
  let_go();
  ok("wait job --for finished");
  EXPECT_TRUE(all_gone());
  EXPECT_TRUE(job->wait().ok()) << job->wait();
}

TEST_F(Descendants, AreGoneBeforeTheQuotaOfAKilledRunMovesOn) {
  const Running job = start_family("--grace 1h --lease 1s", "wait");
  job->signal(SIGKILL);
  ok("wait job --for finished");
  EXPECT_TRUE(all_gone());
}

TEST_F(Descendants, DoNotOutliveTheHolder) {
  const Running job = start_family("--grace 1h --lease 1s", "wait");
  kill(parent_of(parent_of(await_start(*job))), SIGKILL);
  ok("wait job --for finished");
  EXPECT_TRUE(all_gone());
  EXPECT_EQ(job->wait().code, 128 + SIGKILL);
}

TEST_F(Descendants, DoNotOutliveTheGuardian) {
  const Running job = start_family("--grace 1h", "wait");
  kill(parent_of(await_start(*job)), SIGKILL);
  ok("wait job --for finished");
  EXPECT_TRUE(all_gone());
  EXPECT_EQ(job->wait().code, 128 + SIGKILL);
}

TEST_F(Descendants, GetSigtermInAnySessionAndWhatTheyThenStartDoesNot) {
  server().directory().write("step",
                             "trap 'sleep 0.2 && echo saved; exit' TERM; sleep 600 & "
                             "echo started $$; wait");
  const Running job = start("--grace 1h", "setsid sh " + server().directory() / "step" + " & wait");
  await_start(*job);
  preempt();
  EXPECT_EQ(job->wait().code, 75);
  EXPECT_TRUE(has(job->out(), "saved"));
}

TEST_F(Descendants, DoNotIncludeTheChildrenThatRunWasStartedWith) {
  Process job({"sh", "-c",
               "sleep 100 >/dev/null 2>&1 & echo started $!; exec" + quoted("", "sleep 600 &")});
  const int bystander = await_start(job);
  EXPECT_TRUE(job.wait().ok()) << job.wait();
  ASSERT_FALSE(is_dead(bystander));
  kill(bystander, SIGKILL);
}

TEST_F(Descendants, AreWatchedByProcessesThatAKillByNameMisses) {
  const Running job = start("", idler);
  const int guardian = parent_of(await_start(*job));
  for (const int pid : {guardian, parent_of(guardian)}) {
    for (const char* file : {"/comm", "/cmdline"}) {
      std::string name;
      std::getline(std::ifstream("/proc/" + std::to_string(pid) + file), name);
      EXPECT_TRUE(name.starts_with("run-")) << name;
      EXPECT_FALSE(has(name, "sleep"));
    }
  }
}

}  // namespace
}  // namespace sluice::test
