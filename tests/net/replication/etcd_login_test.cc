// Groups on an etcd whose own authentication is on.

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include "net/replication/etcd/login.h"
#include "net/replication/head_watch.h"
#include "tests/net/replication/fixture.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using replication::Txn;
using testing::Not;

const std::string node_password = "correct horse";

std::string permission(std::string_view type, const std::string& prefix) {
  return fmt::format(
      R"({{"name":"sluice","perm":{{"permType":"{}","key":"{}","range_end":"{}"}}}})", type,
      absl::Base64Escape(prefix + '/'), absl::Base64Escape(prefix + '0'));
}

// As docs/replication.md has it, through etcd's JSON gateway.
void turn_authentication_on(
    const std::function<void(const std::string&, const std::string&)>& post) {
  post("/v3/auth/user/add", R"({"name":"root","password":"secret"})");
  post("/v3/auth/role/add", R"({"name":"root"})");
  post("/v3/auth/user/grant", R"({"user":"root","role":"root"})");
  post("/v3/auth/user/add", fmt::format(R"({{"name":"sluice","password":"{}"}})", node_password));
  post("/v3/auth/role/add", R"({"name":"sluice"})");
  post("/v3/auth/role/grant", permission("READWRITE", "/sluice"));
  post("/v3/auth/role/grant", permission("READ", "/registry"));
  post("/v3/auth/user/grant", R"({"user":"sluice","role":"sluice"})");
  post("/v3/auth/enable", "{}");
}

class EtcdPassword : public Group {
 public:
  explicit EtcdPassword(const std::string& tokens = "simple")
      : Group({.flags = {"--snapshot-count=1000", "--bcrypt-cost=4", "--auth-token=" + tokens}}) {
    options.etcd_login = std::make_shared<replication::EtcdLogin>("sluice", password_file);
  }

  codec::Json post(const std::string& path, const std::string& body,
                   const std::string& headers = {}) const {
    const auto client = must(http::Client::connect(options.etcd[0].address, wait_limit));
    const http::Message reply =
        must(client->call(http::format_request("POST", path, headers, body)));
    EXPECT_EQ(reply.status, 200) << reply.body;
    return must(codec::parse_json(reply.body));
  }
  void post_as_root(const std::string& path, const std::string& body) const {
    const codec::Json answer =
        post("/v3/auth/authenticate", R"({"name":"root","password":"secret"})");
    post(path, body, "Authorization: " + at(answer, "token") + "\r\n");
  }
  void turn_on() const {
    turn_authentication_on(
        [&](const std::string& path, const std::string& body) { post(path, body); });
  }

  // As etcd counts them.
  int logins(std::string_view outcome = "OK") const {
    const std::string metrics = must(replication::Etcd(options, {}).metrics());
    const std::size_t line =
        metrics.find(fmt::format(R"({{grpc_code="{}",grpc_method="Authenticate")", outcome));
    return std::stoi(metrics.substr(metrics.find("} ", line) + 2));
  }
  replication::GroupState state() const {
    return must(replication::GroupLog(options, {}).read_nodes());
  }

  TemporaryDirectory secrets;
  const std::string password_file = secrets.write("password", node_password + "\n");
  const Arguments login{"--etcd-user", "sluice", "--etcd-password-file", password_file};
  replication::Options options = etcd_options();
  const Txn write = Txn().put("/sluice/key", "value");
};

TEST_F(EtcdPassword, AGroupFollowsTrimsAndHandsOverWithOnlyItsOwnKeys) {
  turn_on();
  KubeServer& leader = add_node(login);
  KubeServer& follower = add_node(login);
  EXPECT_EQ(follower.post(workloads, workload("name: a")).status, 201);
  eventually("the log is trimmed", [&] { return state().floor == state().head; });
  ASSERT_TRUE(leader.stop().ok());
  await_lead_of(follower);
  EXPECT_EQ(follower.get(workloads).names(), "a");
  for (KubeServer& node : nodes) {
    EXPECT_THAT(node.process().err(), Not(HasSubstr(node_password)));
    EXPECT_THAT(node.process().err(), Not(HasSubstr("asks for no client certificate")));
  }
}

TEST_F(EtcdPassword, AuthenticationGoesOnAndOffUnderARunningGroup) {
  KubeServer& leader = add_node(login);
  const KubeServer& follower = add_node(login);
  eventually("it warns", [&] {
    return leader.process().err().find("no client certificate or password") != std::string::npos;
  });
  const replication::Term term = state().term;
  turn_on();
  EXPECT_EQ(follower.post(workloads, workload("name: a")).status, 201);
  post_as_root("/v3/auth/disable", "{}");
  EXPECT_EQ(follower.post(workloads, workload("name: b")).status, 201);
  EXPECT_EQ(follower.get(workloads).names(), "a b");
  EXPECT_EQ(state().term, term);
}

TEST_F(EtcdPassword, ANodeThatIsRefusedSaysWhatItNeeds) {
  turn_on();
  EXPECT_THAT(first_complaint(node_flags()),
              HasSubstr("give --etcd-user and --etcd-password-file"));
  Arguments elsewhere = login;
  elsewhere.insert(elsewhere.end(), {"--etcd-prefix", "/other"});
  EXPECT_THAT(first_complaint(node_flags(elsewhere)),
              HasSubstr("may read and write under /other/"));
  secrets.write("password", "mistyped");
  const std::string complaint = first_complaint(node_flags(login));
  EXPECT_THAT(complaint, HasSubstr("invalid user ID or password; check --etcd-user"));
  EXPECT_THAT(complaint, Not(HasSubstr("mistyped")));
}

TEST_F(EtcdPassword, AChangedPasswordIsReadFromTheFileAndRenewsTheWatch) {
  turn_on();
  replication::GroupLog log(options, {});
  must(log.etcd().run(write));
  must(replication::Etcd(options, {}).run(write));
  EXPECT_EQ(logins(), 1) << "they share a token";

  post_as_root("/v3/auth/user/changepw", R"({"name":"sluice","password":"another"})");
  replication::HeadWatch watch({});
  EXPECT_FALSE(watch.wait(log, std::chrono::milliseconds(100))) << "its token has been revoked";
  EXPECT_THAT(log.etcd().run(write).error().message, HasSubstr("authentication failed"));
  EXPECT_EQ(code_of(log.etcd().run(write)), Code::Unavailable);

  secrets.write("password", "another");
  eventually("the new one is used", [&] { return log.etcd().run(write).has_value(); });
  eventually("it watches", [&] { return watch.wait(log, std::chrono::milliseconds(100)); });
}

TEST_F(EtcdPassword, ATokenFromBeforeEtcdLostItsDataIsReplaced) {
  turn_on();
  replication::GroupLog log(options, {});
  must(log.write_nothing(100));
  options.etcd_login = std::make_shared<replication::EtcdLogin>("sluice", password_file);
  must(log.etcd().run(write));
  etcd.kill(0);
  etcd.wipe();
  etcd.start();
  turn_on();
  eventually("it is used again", [&] { return log.etcd().run(write).has_value(); });
}

class EtcdSignedTokens : public EtcdPassword {
 public:
  // Any file will do for a key.
  EtcdSignedTokens()
      : EtcdPassword("jwt,sign-method=HS256,ttl=2s,priv-key=" + source_path("setup.cfg")) {}
};

TEST_F(EtcdSignedTokens, NoCallFailsWhenOneExpiresOrTheRolesChange) {
  turn_on();
  replication::Etcd client(options, {});
  const std::int64_t lease = must(client.grant(wait_limit)).id;
  const std::vector<Txn> writes(replication::Etcd::parallel_txns_max, write);
  eventually("a second token is in use", [&] {
    EXPECT_GT(must(client.keep_alive(lease)).time_to_live, Duration{});
    EXPECT_TRUE(must(client.run_in_parallel(writes)));
    return logins() >= 2;
  });
  post_as_root("/v3/auth/role/add", R"({"name":"other"})");
  must(client.run(Txn().read("/sluice/key", {})));
  post_as_root("/v3/auth/role/add", R"({"name":"third"})");
  must(client.run(Txn().put("/sluice/leased", "value", lease)));
  post_as_root("/v3/auth/role/add", R"({"name":"fourth"})");
  must(client.revoke(lease));
}

TEST(EtcdCertificate, ItsCommonNameIsTheUserUnlessThereIsAPassword) {
  const ServerFiles files("");
  const TemporaryDirectory& secrets = files.secrets;
  const Host host = own_loopback();
  const Certificate own = files.authority.issue("etcd", {.names = "DNS:localhost,IP:" + host.ip});
  own.save(secrets / "server");
  const EtcdCluster etcd({host}, secrets);
  HttpsClient admin(host.at(2379), own.files(files.authority));
  turn_authentication_on([&](const std::string& path, const std::string& body) {
    ASSERT_EQ(admin.exchange(http::format_request("POST", path, {}, body)).status, 200);
  });
  const auto flags_as = [&](const std::string& name, Arguments more = {}) {
    files.authority.issue(name).save(secrets / name);
    more.insert(more.end(), {"--etcd-ca", secrets / "ca.crt", "--etcd-cert",
                             secrets / (name + ".crt"), "--etcd-key", secrets / (name + ".key")});
    return flags_for(etcd, more);
  };

  EXPECT_THAT(first_complaint(flags_as("stranger")),
              HasSubstr("permission denied; this node's user"));
  const KubeServer leader(flags_as("sluice"));
  const KubeServer follower(flags_as("stranger", {"--etcd-user", "sluice", "--etcd-password-file",
                                                  secrets.write("password", node_password)}));
  EXPECT_EQ(follower.post(workloads, workload("name: a")).status, 201);
  EXPECT_EQ(follower.get(workloads).names(), "a");
}

TEST(EtcdPasswordFile, ItIsOneLineHoweverThatWasSaved) {
  const TemporaryDirectory files;
  for (const char* text : {"a pässword", "a pässword\n",
                           "\xEF\xBB\xBF"
                           "a pässword \r\n\r\n"}) {
    EXPECT_EQ(must(replication::read_password(files.write("good", text))), "a pässword");
  }
  using namespace std::string_literals;
  for (const std::string& text : {""s, "\n"s, "user\nsecret\n"s, "\xFF\xFEs\0e\0"s}) {
    const auto refused = replication::read_password(files.write("bad", text));
    ASSERT_FALSE(refused);
    EXPECT_EQ(refused.error().message,
              files / "bad" + " must hold a password and nothing else: one line of UTF-8");
  }
}

TEST(EtcdPasswordFile, FlagsThatCannotWorkAreRefusedAtOnce) {
  const TemporaryDirectory files;
  const std::string file = files.write("password", node_password);
  // 0.0.0.0 is no address of loopback, and yet leads nowhere else.
  const std::vector<std::pair<Arguments, std::string>> cases{
      {{"--etcd-user", "u", "--etcd-password-file", file}, "need --etcd"},
      {{"--etcd", "http://127.0.0.1:0", "--etcd-user", "u"}, "must be given together"},
      {{"--etcd", "http://127.0.0.1:0", "--etcd-password-file", file}, "must be given together"},
      {{"--etcd", "http://127.0.0.1:0", "--etcd-user", "u", "--etcd-password-file", files / "none"},
       "cannot read"},
      {{"--etcd", "http://0.0.0.0:0", "--etcd-user", "u", "--etcd-password-file", file},
       "it needs https://"}};
  for (auto [flags, complaint] : cases) {
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0"});
    Server node(Server::Unstarted{}, flags);
    node.launch();
    const Exit exit = node.process().wait();
    EXPECT_FALSE(exit.ok());
    EXPECT_THAT(exit.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace sluice::test
