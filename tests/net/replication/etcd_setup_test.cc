// What a node makes of an etcd that is set up in another way than the manual's.

#include "tests/net/replication/fixture.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using testing::Not;

// The warning about client certificates is the last about a member.
std::string log_after_check(const EtcdCluster& etcd, const Arguments& more = {}) {
  Server node(flags_for(etcd, more));
  eventually("etcd is checked", [&] {
    return node.process().err().find("asks for no client certificate") != std::string::npos;
  });
  return node.process().err();
}

TEST(EtcdSetup, ASnapshotCountThatIsTooHighIsNamedHoweverItIsGiven) {
  const auto warning = HasSubstr("start it with --snapshot-count 1000");
  EXPECT_THAT(log_after_check(EtcdCluster({.flags = {}})), warning);
  EXPECT_THAT(log_after_check(EtcdCluster({.flags = {"--snapshot-count=10000"}})), warning);
  EXPECT_THAT(log_after_check(EtcdCluster()), Not(warning));
  EXPECT_THAT(
      log_after_check(EtcdCluster({.flags = {}, .environment = {"ETCD_SNAPSHOT_COUNT=1000"}})),
      Not(warning));
}

TEST(EtcdSetup, AQuotaThatTheLogCanFillIsNamed) {
  const auto warning = HasSubstr("--quota-backend-bytes");
  const EtcdCluster etcd;
  EXPECT_THAT(log_after_check(etcd, {"--max-etcd-log", "2Gi"}), warning);
  EXPECT_THAT(log_after_check(etcd, {"--etcd-prefix", "/other"}), Not(warning));
}

TEST(EtcdSetup, ItsJsonGatewayMayBeOff) {
  const EtcdCluster etcd({.flags = {"--enable-grpc-gateway=false"}});
  const KubeServer node(flags_for(etcd));
  EXPECT_EQ(node.post(workloads, workload("name: a")).status, 201);
}

TEST(EtcdSetup, AUrlThatLeadsToSomethingElseIsNamed) {
  const KubeServer other;
  EXPECT_THAT(
      first_complaint({"--listen", "127.0.0.1:0", "--etcd", "http://" + other.http_address()}),
      HasSubstr("is this etcd's client port"));
}

// Its port for peers has gRPC alone, as its client port has under --listen-client-http-urls.
TEST(EtcdSetup, AMemberWithoutMetricsIsUsedAndNamed) {
  const EtcdCluster etcd;
  Server node({"--listen", "127.0.0.1:0", "--etcd", etcd.peer_url(0)});
  eventually("etcd is checked",
             [&] { return node.process().err().find("gives no /metrics") != std::string::npos; });
}

TEST(EtcdSetup, AMemberWithTlsMustBeAskedWithItAndBeTrusted) {
  const ServerFiles files("");
  const Host host = own_loopback();
  files.authority.issue("etcd", {.names = "IP:" + host.ip}).save(files.secrets / "server");
  const EtcdCluster etcd({host}, files.secrets);
  EXPECT_THAT(first_complaint(flags_for(etcd)), HasSubstr("its certificate cannot be trusted"));
  EXPECT_THAT(first_complaint({"--listen", "127.0.0.1:0", "--etcd", "http://" + host.at(2379)}),
              HasSubstr("does it want https?"));
}

TEST(EtcdSetup, BeyondLoopbackANodeNeedsACertificateOrAPassword) {
  // It is no address of loopback, and yet leads nowhere else.
  for (const char* url : {"http://0.0.0.0:0", "https://0.0.0.0:0"}) {
    Server node(Server::Unstarted{}, {"--listen", "127.0.0.1:0", "--etcd", url});
    node.launch();
    EXPECT_THAT(node.process().wait().err, HasSubstr("is beyond loopback"));
  }
}

}  // namespace
}  // namespace sluice::test
