// The test plays a cluster's API server, with the front proxy's certificate.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

class FrontProxy : public testing::Test {
 protected:
  FrontProxy() {
    save_secret(files.secrets / "proxy-ca.crt", proxy_authority.pem());
    save_secret(files.secrets / "names", R"(["front-proxy-client"])");
    server.flags() = words("--http 127.0.0.1:0 --listen 127.0.0.1:0", files.tls_flags());
    server.flags().insert(server.flags().end(), {"--front-proxy-ca", files.secrets / "proxy-ca.crt",
                                                 "--front-proxy-names", files.secrets / "names"});
    server.start();
    EXPECT_TRUE(server.sluice(words("create queue q --quota cpu=1")).ok());
  }

  std::unique_ptr<HttpsClient> holding(const Certificate& certificate) const {
    return std::make_unique<HttpsClient>(server.http_address(), certificate.files(files.authority));
  }

  static std::string request(std::string_view user, std::string_view method,
                             const std::string& target, std::string_view body = {}) {
    return http::format_request(
        method, target,
        fmt::format("X-Remote-User: {}\r\nContent-Type: application/json\r\n", user),
        body.empty() ? "" : to_string(yaml(body)));
  }

  Answer proxied(std::string_view method, const std::string& target, std::string_view body = {}) {
    return holding(proxy)->exchange(request("ada", method, target, body));
  }

  ServerFiles files{identity("operator", "role: admin, commonName: front-proxy-client")};
  Certificate proxy_authority{"proxy authority"};
  Certificate proxy = proxy_authority.issue("front-proxy-client");
  Server server{Server::Unstarted{}, {}};
};

TEST_F(FrontProxy, NamesTheUserOfEachRequestOnOneConnection) {
  const auto connection = holding(proxy);
  for (const std::string user : {"system:serviceaccount:a:b", "Zoë O'Neil <zoe@example.com>"}) {
    const Answer unit =
        connection->exchange(request(user, "POST", workloads, workload("generateName: a")));
    EXPECT_EQ(unit["metadata.owner"], user);
    EXPECT_EQ(
        proxied("GET", workloads + '/' + unit["metadata.name"] + "/history")["items.0.principal"],
        user);
  }
  EXPECT_EQ(connection->send("GET", workloads).status, 401);
  EXPECT_EQ(connection->exchange(request(std::string(513, 'a'), "GET", workloads)).status, 401);
}

TEST_F(FrontProxy, AloneMayNameAUser) {
  const std::string claim = request("ada", "GET", workloads);
  // The first is an admin by its own right, with the proxy's name from the clients' authority.
  for (const Certificate& other :
       {files.authority.issue("front-proxy-client"), proxy_authority.issue("another")}) {
    const Answer answer = holding(other)->exchange(claim);
    EXPECT_EQ(answer.status, 401);
    EXPECT_TRUE(has(answer["message"], "only with the certificate of the cluster's front proxy"));
  }
  HttpsClient anonymous(server.http_address(), {.authorities = {"ca.crt", files.authority.pem()}});
  EXPECT_EQ(anonymous.exchange(claim).status, 401);
  EXPECT_EQ(KubeServer().exchange(claim).status, 401);
}

TEST_F(FrontProxy, ItsAuthorityVouchesForNoClientAndItsNamesAreReloaded) {
  const auto connection = holding(proxy);
  EXPECT_EQ(connection->exchange(request("ada", "GET", workloads)).status, 200);
  save_secret(files.secrets / "names", "[next]");
  server.process().signal(SIGHUP);
  eventually("the connection is closed",
             [&] { return connection->exchange(request("ada", "GET", workloads)).status == 0; });
  EXPECT_EQ(proxied("GET", workloads).status, 401);
  EXPECT_EQ(holding(proxy)->send("GET", workloads).status, 401);
  EXPECT_EQ(
      holding(proxy_authority.issue("next"))->exchange(request("ada", "GET", workloads)).status,
      200);
}

TEST_F(FrontProxy, IsNoClientOfTheNativeProtocol) {
  proxy.save(files.secrets / "proxy");
  EXPECT_EQ(
      code_of(client::Client::connect({.server = server.tcp_address(),
                                       .credentials = {.ca_file = files.secrets / "ca.crt",
                                                       .cert_file = files.secrets / "proxy.crt",
                                                       .key_file = files.secrets / "proxy.key"}})),
      Code::Unauthenticated);
}

TEST_F(FrontProxy, NamesThatAreNoListStopTheStart) {
  server.stop();
  for (const char* names : {"", "null", "front-proxy-client", "{}", "[[a]]", "[\"\"]"}) {
    save_secret(files.secrets / "names", names);
    server.launch();
    const Exit exit = server.process().wait();
    EXPECT_FALSE(exit.ok());
    EXPECT_TRUE(has(exit.err, "must hold a list of names")) << names;
  }
}

TEST_F(FrontProxy, ReachesOnlyKueuesGroups) {
  for (const char* path : {"/api", "/api/v1/namespaces", "/apis/coordination.k8s.io/v1/leases",
                           "/openapi/v3/api/v1", "/metrics", "/sluice/v1/usage", "/ui/overview"}) {
    EXPECT_EQ(proxied("GET", path).status, 404) << path;
  }
  const Answer index = proxied("GET", "/openapi/v3");
  EXPECT_EQ(index.body["paths"].members().size(), 2);
  for (const auto& path : index.body["paths"].members()) {
    EXPECT_TRUE(has(path.name.str(), "apis/kueue.x-k8s.io/"));
  }
  EXPECT_EQ(proxied("GET", "/openapi/v2")["swagger"], "2.0");
}

TEST_F(FrontProxy, WhatTheClusterWouldReadOtherwiseIsRefused) {
  for (const std::string& target :
       {kueue + "/namespaces//default/workloads", kueue + "/namespaces/default%2Fworkloads",
        workloads + "?fieldSelector=metadata.name!%3Da;"}) {
    EXPECT_EQ(proxied("GET", target).status, 400) << target;
  }
}

TEST_F(FrontProxy, ADeletionLeavesAFinalizerForTheGarbageCollector) {
  const std::pair<std::string, std::string> cases[] = {
      {"{propagationPolicy: Orphan}", R"(["orphan"])"},
      {"{orphanDependents: true}", R"(["orphan"])"},
      {"{propagationPolicy: Foreground}", R"(["foregroundDeletion"])"},
      {"{propagationPolicy: Background}", "null"},
      {"{}", "null"}};
  for (const auto& [options, finalizers] : cases) {
    const std::string unit =
        workloads + '/' + proxied("POST", workloads, workload("generateName: a"))["metadata.name"];
    EXPECT_EQ(proxied("DELETE", unit, "{propagationPolicy: Sideways}").status, 422);
    EXPECT_EQ(proxied("DELETE", unit, options).status, 200) << options;
    EXPECT_EQ(proxied("GET", unit)["metadata.finalizers"], finalizers) << options;
  }
  proxied("POST", workloads, workload("name: b, labels: {a: b}"));
  proxied("DELETE", workloads + "?labelSelector=a&propagationPolicy=Orphan");
  EXPECT_EQ(proxied("GET", workloads + "/b")["metadata.finalizers.0"], "orphan");
}

TEST_F(FrontProxy, ACreationInANamespaceThatNeverComesIsRefused) {
  EXPECT_EQ(proxied("POST", kueue + "/namespaces/none/workloads", workload("name: a")).status, 404);
}

}  // namespace
}  // namespace sluice::test
