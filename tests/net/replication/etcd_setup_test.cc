// What a node makes of an etcd that is set up in another way than the manual's.

#include "tests/net/replication/fixture.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using testing::Not;

Arguments flags_for(const EtcdCluster& etcd, Arguments more = {}) {
  more.insert(more.end(), {"--etcd", etcd.urls(), "--listen", "127.0.0.1:0"});
  return more;
}

std::string first_complaint(const Arguments& flags) {
  Server node(Server::Unstarted{}, flags);
  node.launch();
  return node.process().await_err("cannot start yet");
}

// The warning about client certificates is the last about a member.
std::string log_after_check(const EtcdCluster& etcd, const Arguments& more = {}) {
  Server node(flags_for(etcd, more));
  eventually("etcd is checked", [&] {
    return node.process().err().find("asks for no client certificate") != std::string::npos;
  });
  return node.process().err();
}

constexpr std::array<std::pair<const char*, const char*>, 3> steps_to_authentication{
    {{"/v3/auth/user/add", R"({"name":"root","password":"secret"})"},
     {"/v3/auth/user/grant", R"({"user":"root","role":"root"})"},
     {"/v3/auth/enable", "{}"}}};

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

TEST(EtcdSetup, AGatewayThatIsOffIsNamedWithTheLineForAConfigFile) {
  const EtcdCluster etcd({.flags = {"--enable-grpc-gateway=false"}});
  EXPECT_THAT(first_complaint(flags_for(etcd)), HasSubstr("`enable-grpc-gateway: true`"));
}

TEST(EtcdSetup, ItsOwnAuthenticationMustBeOff) {
  const EtcdCluster etcd;
  const auto client = must(
      http::Client::connect(must(replication::parse_members(etcd.urls()))[0].address, wait_limit));
  for (const auto& [path, body] : steps_to_authentication) {
    ASSERT_EQ(must(client->call(http::format_request("POST", path, {}, body))).status, 200);
  }
  EXPECT_THAT(first_complaint(flags_for(etcd)),
              HasSubstr("user name is empty; etcd's own authentication must be off"));
}

TEST(EtcdSetup, WithClientCertificatesTooItsRefusalIsQuoted) {
  const ServerFiles files("");
  const Host host = own_loopback();
  const Certificate own = files.authority.issue("etcd", {.names = "DNS:localhost,IP:" + host.ip});
  own.save(files.secrets / "server");
  const EtcdCluster etcd({host}, files.secrets);
  HttpsClient client(host.at(2379), own.files(files.authority));
  for (const auto& [path, body] : steps_to_authentication) {
    ASSERT_EQ(client.exchange(http::format_request("POST", path, {}, body)).status, 200);
  }
  const std::string complaint = first_complaint(
      flags_for(etcd, {"--etcd-ca", files.secrets / "ca.crt", "--etcd-cert",
                       files.secrets / "server.crt", "--etcd-key", files.secrets / "server.key"}));
  EXPECT_THAT(complaint, HasSubstr("CommonName of client sending a request against gateway"));
  EXPECT_THAT(complaint, HasSubstr("etcd's own authentication must be off"));
  EXPECT_THAT(complaint, Not(HasSubstr("--enable-grpc-gateway")));
}

TEST(EtcdSetup, BeyondLoopbackANodeNeedsACertificate) {
  // It is no address of loopback, and yet leads nowhere else.
  for (const char* url : {"http://0.0.0.0:0", "https://0.0.0.0:0"}) {
    Server node(Server::Unstarted{}, {"--listen", "127.0.0.1:0", "--etcd", url});
    node.launch();
    EXPECT_THAT(node.process().wait().err, HasSubstr("is beyond loopback"));
  }
}

}  // namespace
}  // namespace sluice::test
