#include <filesystem>

#include "tests/support/files.h"
#include "tests/tools/run/run_fixture.h"

namespace sluice::test {
namespace {

namespace fs = std::filesystem;

class Detached : public RunCommand {
 protected:
  Detached() {
    ok("create queue gpus --devices nvidia.com/gpu=0,1 --devices amd.com/gpu=7 --quota cpu=2");
  }

  Exit at_home(const Arguments& arguments, const std::vector<std::string>& variables = {}) {
    ProcessOptions options{.environment = variables, .directory = home_.path()};
    options.environment.push_back("HOME=" + home_.path());
    return server().sluice(arguments, options);
  }
  void submit(const std::string& options, const std::string& script) {
    const Exit exit = at_home(words("submit " + options + " -- sh -c", {script}));
    EXPECT_TRUE(exit.ok()) << exit;
  }
  Running work(const std::string& options = "") {
    auto worker = std::make_unique<Process>(
        server().command(words("work " + options)),
        ProcessOptions{.environment = {"HOME=" + home_.path(), "OF_THE_WORKER=1"}});
    worker->await_err("running the commands of");
    return worker;
  }
  std::string output(const std::string& name) { return at_home({"logs", "-f", name}).out; }
  void await_output(const std::string& name, const std::string& text) {
    EXPECT_TRUE(eventually([&] { return at_home({"logs", name}).out == text; }));
  }
  std::vector<fs::path> command_files() const {
    return {fs::directory_iterator(home_ / ".local/state/sluice/commands"), {}};
  }

  TemporaryDirectory home_;
};

TEST_F(Detached, RunsLaterWithTheSameWordsDirectoryAndEnvironment) {
  const Exit submitted =
      at_home(words("submit job -q q -- sh -c",
                    {R"(printf '[%s]' "$@" "$SECRET" "$OF_THE_WORKER"; pwd >&2; exit 3)", "sh",
                     "a b", "", "$(id);\n\xff"}),
              {"SECRET=hunter2=\n"});
  EXPECT_TRUE(has(submitted.out, "unit default/job created: pending (NoWorker: "));
  EXPECT_TRUE(has(submitted.err, "no worker of yours is running"));
  EXPECT_FALSE(has(ok("get unit job -o json"), "hunter2"));

  const Running worker = work();
  const std::string expected = "[a b][][$(id);\n\xff][hunter2=\n][]" + home_.path() + "\n";
  EXPECT_EQ(output("job"), expected);
  EXPECT_TRUE(has(ok("get unit job -o json"), R"("exitCode": 3)"));
  EXPECT_TRUE(has(ok("get --outcome failed -o name"), "unit/job"));
  EXPECT_EQ(at_home(words("submit -q q -- true")).err, "");
  EXPECT_TRUE(has(at_home({"work"}).err, "already runs your commands"));
  ok("delete job");
  EXPECT_EQ(output("job"), expected);
}

TEST_F(Detached, EveryWayToRunIsToldItsDevices) {
  const std::string script =
      R"(echo "${CUDA_VISIBLE_DEVICES-unset}|${ROCR_VISIBLE_DEVICES-unset}|${SLUICE_DEVICES-unset}")";
  const auto seen = [&](const std::string& options) {
    return at_home(words("run " + options + " -- sh -c", {script}), {"CUDA_VISIBLE_DEVICES=5"}).out;
  };
  EXPECT_EQ(seen("-q gpus -r nvidia.com/gpu=2,amd.com/gpu=1"),
            "0,1|7|nvidia.com/gpu=0,1 amd.com/gpu=7\n");
  EXPECT_EQ(seen("-q q -r cpu=1"), "||\n");
  ok("create queue other --flavor plain --quota nvidia.com/gpu=1");
  EXPECT_TRUE(seen("-q other -r nvidia.com/gpu=1").starts_with("5|"));

  EXPECT_TRUE(has(ok("devices --take-out nvidia.com/gpu=0"), "nvidia.com/gpu 0 out-of-service"));
  const Running own = work();
  submit("job -q gpus -r nvidia.com/gpu=1", script);
  EXPECT_EQ(output("job"), "1||nvidia.com/gpu=1\n");

  ok("devices --put-back nvidia.com/gpu=0");
  ok("submit task -q gpus -r nvidia.com/gpu=1 --claimable");
  EXPECT_TRUE(has(ok("devices"), "nvidia.com/gpu 0 in-service default/task uid:"));
  const Process farm(server().command(words("work -q gpus -- sh -c", {script})));
  ok("wait task --for succeeded");
  EXPECT_EQ(ok("result task"), "0||nvidia.com/gpu=0\n");
  EXPECT_TRUE(has(refused("devices --take-out nvidia.com/gpu=9"), "there is no device"));
  EXPECT_TRUE(has(refused("create queue more --quota nvidia.com/gpu=1"), "has only 2"));
}

TEST_F(Detached, IsQueuedAgainAfterAPreemptionAStopAndACrash) {
  Running worker = work("--lease 2s");
  submit("job -q q -r cpu=4", "echo start; " + until_let_go());
  await_output("job", "start\n");
  preempt();
  ok("wait urgent --for admitted");
  ok("finish urgent");
  await_output("job", "start\nstart\n");

  worker->signal(SIGTERM);
  EXPECT_EQ(worker->wait().code, 0);
  worker = work("--lease 2s");
  await_output("job", "start\nstart\nstart\n");

  server().kill();
  worker.reset();
  server().start();
  worker = work();
  await_output("job", "start\nstart\nstart\nstart\n");
  let_go();
  ok("wait job --for succeeded");
}

TEST_F(Detached, AFailureIsTriedAgainOnlyOnRequest) {
  const Running worker = work();
  submit("once -q q", "echo $SLUICE_ATTEMPT; false");
  submit("twice -q q --max-attempts 2 --backoff 1ms", "echo $SLUICE_ATTEMPT; false");
  EXPECT_EQ(output("once") + output("twice"), "1\n1\n2\n");
  submit("first -q q", "true");
  at_home(words("submit missing -q q --after first -- ./no-such-program"));
  EXPECT_TRUE(has(output("missing"), "cannot run"));
  EXPECT_TRUE(has(at_home({"logs", "once"}).err, "The command exited with code 1"));
}

TEST_F(Detached, AnArrayHasAnIndexForEachAndALimit) {
  submit("sweep -q q --array 9-11 --max-running 2", "echo $SLUICE_ARRAY_INDEX; " + until_let_go());
  EXPECT_EQ(phases(), "sweep-10=pending sweep-11=pending sweep-9=pending");
  const Running worker = work();
  await_output("sweep-9", "9\n");
  await_output("sweep-10", "10\n");
  EXPECT_TRUE(has(at_home({"logs", "sweep-11"}).err, "may run only 2 units at once"));
  let_go();
  EXPECT_EQ(output("sweep-9") + output("sweep-10") + output("sweep-11"), "9\n10\n11\n");
  EXPECT_TRUE(has(refused("submit a -q q --array 1-2", 2), "needs -- COMMAND"));
  EXPECT_TRUE(has(refused("submit -q q --array 2-1 -- true", 2), "a range"));
  EXPECT_TRUE(has(refused("submit -q q --array 0-10000 -- true", 2), "up to 10000"));
}

TEST_F(Detached, TenThousandWaitingCommandsCostNoProcessAndOneFile) {
  const Running worker = work();
  submit("sweep -q q -r cpu=4 --array 1-10000", "echo start; exec sleep 600");
  await_output("sweep-1", "start\n");
  const std::string pid = std::to_string(worker->pid());
  std::ifstream children("/proc/" + pid + "/task/" + pid + "/children");
  EXPECT_EQ(std::distance(std::istream_iterator<int>(children), {}), 1);
  EXPECT_EQ(command_files().size(), 1U);
  EXPECT_TRUE(has(ok("get unit sweep-10000"), "pending"));
}

TEST_F(Detached, AFileThatIsCutOpenToOthersOrAnotherUnitsIsNotRun) {
  const auto refusal = [&](const std::string& name,
                           const std::function<void(const fs::path&)>& spoil) {
    submit(name + " -q q", "echo ran");
    spoil(command_files().at(0));
    const Running worker = work();
    std::string message = refused("wait --for succeeded " + name);
    fs::remove(command_files().at(0));
    return message;
  };
  EXPECT_TRUE(has(
      refusal("cut", [](const fs::path& file) { fs::resize_file(file, fs::file_size(file) - 5); }),
      "not a whole command"));
  EXPECT_TRUE(
      has(refusal("open", [](const fs::path& file) { fs::permissions(file, fs::perms::all); }),
          "only this user can write"));
  submit("first -q q --delay 1h", "echo ran");
  fs::rename(command_files().at(0), home_ / "first");
  EXPECT_TRUE(
      has(refusal("other", [&](const fs::path& file) { fs::rename(home_ / "first", file); }),
          "the command of another unit"));
}

TEST_F(Detached, ACommandWhoseFileIsElsewhereHoldsUpNoOther) {
  submit("lost -q q", "true");
  fs::remove(command_files().at(0));
  submit("next -q q", "echo ran");
  const Running worker = work();
  EXPECT_EQ(output("next"), "ran\n");
  EXPECT_TRUE(has(ok("get unit lost"), "inactive"));
}

TEST_F(Detached, DevicesMayBeARangeAndRulesMustNameTheQueuesResources) {
  ok("create queue cards --flavor cards --devices example.com/fpga=4-6,a-1");
  ok("devices --take-out example.com/fpga=5-6");
  EXPECT_TRUE(has(refused("run -q cards -r example.com/fpga=3 -- true"),
                  "only 2 in flavor cards, with 2 devices out of service"));
  EXPECT_TRUE(has(refused("create queue a --devices x=3-1", 2), "a rising range"));
  const std::string unknown = R"(names "gpu", for which the queue has no quota)";
  EXPECT_TRUE(has(refused("create queue a --quota cpu=1 --owner-cap gpu=1"), unknown));
  EXPECT_TRUE(has(refused("create queue a --quota cpu=1 --default-request gpu=1", 2), unknown));
}

TEST_F(Detached, AWorkerRemovesTheFilesOfUnitsThatAreGone) {
  submit("gone -q q --delay 1h", "true");
  const fs::path gone = command_files().at(0);
  submit("kept -q q --delay 1h", "true");
  ok("delete gone");
  for (const fs::path& file : command_files()) {
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(2));
  }
  const Running worker = work();
  EXPECT_TRUE(eventually([&] { return !fs::exists(gone); }));
  worker->signal(SIGTERM);
  worker->wait();
  EXPECT_EQ(command_files().size(), 1U);
}

TEST_F(Detached, WhatCanNeverStartFailsAtOnceAndLeavesNothing) {
  ok("create queue capped --quota cpu=4 --owner-cap cpu=2 --strategy StrictFIFO");
  ok("submit first -q capped -r cpu=2");
  ok("submit second -q capped -r cpu=2");
  for (const std::string command : {"run", "submit", "submit --delay 1h --array 1-2"}) {
    for (const auto& [options, message] :
         {std::pair("-q gpu", R"(no queue "gpu" in namespace default (did you mean "gpus"?))"),
          {"-q gpus -r nvidia.com/gpu=3", "It can never fit: it needs 3 nvidia.com/gpu"},
          {"-q gpus -r gpu=1", "it asks for gpu, for which cluster queue gpus has no quota"},
          {"-q capped -r cpu=3", "more than the 2 cpu that one owner may have"}}) {
      const Exit exit = at_home(words(command + " " + options + " -- true"));
      EXPECT_EQ(exit.code, 1) << exit;
      EXPECT_TRUE(has(exit.err, message));
    }
  }
  EXPECT_EQ(phases(), "first=admitted second=pending");
  EXPECT_TRUE(command_files().empty());
}

TEST_F(Detached, AProgramThatCannotRunIsRefusedBeforeTheWait) {
  const auto script = [&](const std::string& name, const std::string& first_line) {
    write_file(home_ / name, first_line + "\necho ran\n");
    fs::permissions(home_ / name, fs::perms::owner_all);
    return "./" + name;
  };
  write_file(home_ / "notes", "");
  preempt();
  for (const auto& [program, cause] :
       {std::pair<std::string, std::string>("./trian", "there is no such program"),
        {"notes", "put ./ before it"},
        {"./notes", "it is not executable"},
        {"./", "it is not executable"},
        {"sleep 1", "no shell reads the command"},
        {script("dos", "#!/bin/sh\r"), "Windows line endings"},
        {script("dos-env", "#! /usr/bin/env sh\r"), "Windows line endings"},
        {script("moved", "#!/gone/python -u"), R"(names "/gone/python", which does not exist)"}}) {
    for (const std::string command : {"run", "submit", "submit --array 1-2"}) {
      const Exit exit = at_home(words(command + " -q q -r cpu=1 --", {program}));
      EXPECT_FALSE(exit.ok()) << exit;
      EXPECT_TRUE(has(exit.err, cause));
    }
  }
  EXPECT_EQ(phases(), "urgent=admitted");
  for (const char* line : {"", "#!", "#! /bin/sh -e", "#!/usr/bin/env -S sh\r"}) {
    EXPECT_EQ(at_home(words("run -q q --", {script("good", line)})).out, "ran\n") << line;
  }
}

TEST_F(Detached, AProgramMayComeFromAUnitThatItWaitsFor) {
  submit("build -q q", "echo echo built >tool; chmod +x tool");
  const Exit exit = at_home(words("submit use -q q --after build -- ./tool"));
  EXPECT_TRUE(exit.ok() && has(exit.err, R"(cannot run "./tool")")) << exit;
  const Running worker = work();
  EXPECT_EQ(output("use"), "built\n");
}

TEST_F(Detached, EachWaitingCommandHasAStartEstimate) {
  const Running worker = work();
  submit("sweep -q q -r cpu=4 --array 1-4 --time-limit 100h", "echo start; exec sleep 600");
  await_output("sweep-1", "start\n");
  EXPECT_TRUE(has(ok("explain sweep-4"), "Start: in 12d"));
  EXPECT_FALSE(has(ok("get estimates q -o json"), "unknown"));
}

TEST_F(Detached, AWaitIsExplainedInPlainWords) {
  preempt();
  const Running worker = work();
  const std::string why = "pending (WaitingForQuota: It needs 4 cpu, and the quota of";
  EXPECT_TRUE(has(at_home(words("submit -q q -r cpu=4 -- true")).out, why));
  start("", "true")->await_err(why);
}

TEST_F(Detached, TheQueueGivesDefaultsAndTheVariableANamespace) {
  ok("create queue small -n team --quota cpu=4,memory=4Gi --default-request cpu=1,memory=1Gi "
     "--default-time-limit 1h");
  at_home(words("submit job -q small -r cpu=2 -- true"), {"SLUICE_NAMESPACE=team"});
  const std::string shown = ok("describe job -n team");
  EXPECT_TRUE(has(shown, "Requests: cpu=2,memory=1Gi\n"));
  EXPECT_TRUE(has(shown, "Time limit: 1h"));
  EXPECT_EQ(at_home(words("get -n default -o name"), {"SLUICE_NAMESPACE=team"}).out, "");
  EXPECT_TRUE(has(ok("get cq small -o json"), "UsageBasedAdmissionFairSharing"));
}

TEST_F(Detached, ACommandThatIgnoresSigtermIsKilledAtTheQueuesLongestGrace) {
  ok("create queue brief --quota cpu=1 --preempt LowerPriority --max-grace 200ms");
  const Running worker = work();
  submit("job -q brief -r cpu=1 --grace 1h", "trap '' TERM; echo $$; exec sleep 600");
  ASSERT_TRUE(eventually([&] { return !at_home({"logs", "job"}).out.empty(); }));
  const int command = std::stoi(at_home({"logs", "job"}).out);
  ok("submit urgent -q brief -r cpu=1 --priority 1");
  ok("wait urgent --for admitted");
  EXPECT_TRUE(eventually([&] { return is_dead(command); }));
}

}  // namespace
}  // namespace sluice::test
