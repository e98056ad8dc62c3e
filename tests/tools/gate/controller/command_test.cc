#include <gmock/gmock.h>

#include <csignal>
#include <string>

#include "tests/support/process.h"
#include "tests/support/temporary_directory.h"
#include "tests/tools/gate/cluster/scripted_api.h"
#include "tools/gate/cluster/client.h"

namespace sluice::gate {
namespace {

using testing::HasSubstr;

struct GateCommand : testing::Test {
  test::Arguments command(test::Arguments flags) const {
    flags.insert(flags.begin(), {"env", "-u", "KUBERNETES_SERVICE_HOST", GATE_PROGRAM,
                                 "--server=unix:" + folder / "absent"});
    return flags;
  }

  std::string refusal(const test::Arguments& flags, int code) const {
    const test::Exit exit = test::run(command(flags));
    EXPECT_EQ(exit.code, code) << exit;
    return exit.err;
  }

  test::TemporaryDirectory folder;
};

TEST_F(GateCommand, NamesWhatIsWrongWithItsFlagsAndFiles) {
  EXPECT_THAT(refusal({}, 2), HasSubstr("--kubeconfig is required outside a pod"));
  EXPECT_THAT(refusal({"--lease=1.5s"}, 2), HasSubstr("whole seconds"));
  EXPECT_THAT(refusal({"--webhook-service=a"}, 2), HasSubstr("needs --webhook"));
  EXPECT_THAT(refusal({"--webhook-service=a:0"}, 2), HasSubstr("--webhook-service: "));
  EXPECT_THAT(refusal({"certify", "--host=a", "--life=1s"}, 2), HasSubstr("from 10s"));
  EXPECT_THAT(refusal({"--kubeconfig", folder / "lost"}, 1), HasSubstr("lost: No such file"));
  EXPECT_THAT(refusal({"--config", folder.write("gate.yaml", "\nkind: []")}, 1),
              HasSubstr("gate.yaml:2: kind: unknown field"));
}

TEST_F(GateCommand, WaitsForBothServersSaysSoAndStillStopsCleanly) {
  const test::ScriptedApi api([](const http::Message&) { return http::Response{503}; });
  folder.write("ca", api.connection().authority);
  const std::string kubeconfig = folder.write("kubeconfig", R"(
current-context: a
contexts: [{name: a, context: {cluster: a}}]
clusters: [{name: a, cluster: {certificate-authority: ca, server: ")" +
                                                                api.connection().server + "\"}}]");
  test::Process gate(command({"--kubeconfig", kubeconfig, "--metrics=127.0.0.1:0"}));
  const std::string line = gate.await_err("serving probes");
  cluster::Client probes({.server = "http://" + line.substr(line.rfind(' ') + 1)});

  EXPECT_THAT(probes.get("/readyz").error().message,
              HasSubstr("503: waiting for the cluster's pods"));
  gate.signal(SIGTERM);
  EXPECT_TRUE(gate.wait().ok()) << gate.wait();
}

}  // namespace
}  // namespace sluice::gate
