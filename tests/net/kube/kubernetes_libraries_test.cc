#include <gtest/gtest.h>

#include <csignal>

#include "tests/support/kube_api.h"

namespace sluice::test {
namespace {

TEST(KubernetesLibraries, Python) {
  const std::string python = "/usr/bin/python3";  // The one that Debian's packages are for.
  if (!is_installed(python) || !run({python, "-c", "import kubernetes"}).ok()) {
    GTEST_SKIP() << "python3-kubernetes is not installed";
  }
  const KubeServer api;
  api.create_queue(1);
  const Exit exit = run({python, source_path("tests/net/kube/kubernetes_client.py")},
                        {.environment = {"KUBECONFIG=" + api.kubeconfig()}});
  EXPECT_TRUE(exit.ok()) << exit;
}

TEST(KubernetesLibraries, AnElectedGoControllerRidesOutARestartAndHandsOver) {
  if (!is_installed("go-controller")) GTEST_SKIP() << "`./dev test` builds go-controller";
  KubeServer api;
  api.create_queue(1);
  const std::string config = api.kubeconfig();
  api.post(workloads, workload("name: long, annotations: {example.com/run-for: 1h}"));

  Process first({"go-controller", "-kubeconfig", config, "-id", "first"});
  first.await_err("leading");
  Process second({"go-controller", "-kubeconfig", config, "-id", "second"});
  second.await_err("the leader is first");

  api.restart();
  api.post(workloads, workload("name: urgent", 1, 100));
  first.await_err("released default/long");
  first.await_err("finished default/urgent");
  api.await(workloads + "/long", "status.conditions.Admitted.status", "True");
  EXPECT_EQ(second.err().find("leading"), std::string::npos);

  first.signal(SIGTERM);
  EXPECT_TRUE(first.wait().ok());
  second.await_err("leading");
  api.merge(workloads + "/long", "{metadata: {annotations: null}}");
  second.await_err("finished default/long");
}

}  // namespace
}  // namespace sluice::test
