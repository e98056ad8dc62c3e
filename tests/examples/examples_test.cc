#include <gmock/gmock.h>

#include <csignal>

#include "engine/model/annotations.h"
#include "tests/support/connected.h"
#include "tests/support/python.h"

namespace sluice::test {
namespace {

class Examples : public Connected {
 public:
  ProcessOptions at_server() const {
    return {.environment = {"SLUICE_SERVER=" + server.address()}};
  }
};

TEST_F(Examples, TheSchedulerRunsTheShortestUnitFirstAcrossARestart) {
  must(admin.transact(working_queue(cluster_queue("own").cpu(1).annotation(
      annotation::admission, annotation::admission_external))));
  for (const int hours : {3, 1, 2}) {
    submit(unit(std::to_string(hours) + "h").in("own").cpu(1).with([&](UnitSpec& spec) {
      spec.maximum_execution_time_seconds = hours * 3600;
    }));
  }
  Process scheduler({EXAMPLE_SHORTEST_FIRST, "default", "own"}, at_server());
  for (const std::string name : {"1h", "2h", "3h"}) {
    EXPECT_EQ(scheduler.await_out("reserved"), "reserved " + name);
    EXPECT_EQ(phase(name), Phase::Admitted);
    server.restart();
    perform(name, op::Finish{});
  }
  scheduler.signal(SIGTERM);
  EXPECT_TRUE(scheduler.wait().ok());
}

TEST_F(Examples, TheCheckControllerAdmitsWhatIsApprovedAndRejectsTheRest) {
  must(admin.perform(create(admission_check("approval"))));
  must(admin.transact(working_queue(cluster_queue("gated").cpu(2).check("approval"))));
  Process controller({EXAMPLE_APPROVAL_CHECK, "approval"}, at_server());
  submit(unit("a").in("gated").cpu(1));
  submit(unit("b").in("gated").cpu(1).label("example.com/approved", "no"));
  EXPECT_FALSE(await("b", Phase::Evicting)->spec_as<UnitSpec>().active);
  EXPECT_EQ(phase("a"), Phase::Reserved);

  must(admin.perform(upsert(unit("a").in("gated").cpu(1).label("example.com/approved", "yes"))));
  await("a", Phase::Admitted);
  controller.signal(SIGTERM);
  EXPECT_EQ(controller.wait().out, "rejected b\napproved a\n");
}

TEST_F(Examples, PythonNeedsOnlyTheSchema) {
  const auto python = python_with_capnp();
  if (!python) GTEST_SKIP() << "pycapnp is not installed";

  const Arguments command{*python, source_path("examples/python/lifecycle.py"), server.socket(),
                          "q", "py"};
  const Exit first = run(command);
  EXPECT_EQ(first.out, "py created\npy admitted\npy finished\n") << first;
  EXPECT_EQ(phase("py"), Phase::Finished);
  EXPECT_THAT(run(command).err, testing::HasSubstr("alreadyExists: "));
}

}  // namespace
}  // namespace sluice::test
