#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>

#include "engine/model/limits.h"
#include "tests/support/command_line.h"
#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using client::Client;
using testing::HasSubstr;
using testing::Not;

const std::string operator_entry = identity("operator", "role: admin");
const std::string robot_entry = "- {name: robot, commonName: robot.example, role: submitter}\n";
const std::string both_entries = operator_entry + robot_entry;

class Tls : public testing::Test {
 protected:
  void SetUp() override { must(root.transact(working_queue(cluster_queue("q").cpu(4)))); }
  void TearDown() override {
    EXPECT_THAT(server.process().err(),
                Not(testing::AnyOf(HasSubstr("secret-"), HasSubstr("KEY"))));
  }

  client::Credentials holding(const Certificate& certificate) const {
    certificate.save(server.secrets / "client");
    return {.ca_file = server.secrets / "ca.crt",
            .cert_file = server.secrets / "client.crt",
            .key_file = server.secrets / "client.key"};
  }

  // The message of an Unauthenticated.
  std::string refusal(const client::Credentials& credentials) const {
    const Result<Client> client = server.connect(credentials);
    EXPECT_EQ(code_of(client), Code::Unauthenticated);
    return client ? "" : client.error().message;
  }

  // Through SIGHUP, and returns the log's line.
  std::string reload(std::string_view expected) {
    server.process().signal(SIGHUP);
    return server.process().await_err(expected);
  }
  void serve_with(const Certificate& certificate) {
    server.stop();
    certificate.save(server.secrets / "server");
    server.start();
  }

  SecureServer server{both_entries};
  Client root = connect_to(server.address());
};

// Keeps what a watch of all units hears.
struct Follower {
  explicit Follower(Client connected) : client(std::move(connected)) {
    bool started = false;
    client.watch({{.kind = Kind::Unit}},
                 {.on_start = [&](Revision) { started = true; },
                  .on_events = [this](auto events) { heard.insert(events.back().key.name.str()); },
                  .on_end = [this](const Error& why) { end = why.code; }});
    poll_until(client, [&] { return started; });
  }
  std::optional<Code> await_end() {
    poll_until(client, [&] { return end.has_value(); });
    return end;
  }

  Client client;
  std::set<std::string> heard;
  std::optional<Code> end;
};

TEST_F(Tls, ATokenOrACertificateNamesTheOwnerAndThePrincipal) {
  const Certificate robot = server.authority.issue("robot.example");
  must(must(server.connect(holding(robot))).perform(create(unit("a"))));
  HttpsClient https(server.http_address(), robot.files(server.authority));
  EXPECT_EQ(https.send("POST", workloads, workload("name: b, owner: operator"))["metadata.owner"],
            "robot");
  EXPECT_EQ(https.send("PATCH", workloads + "/a", "{metadata: {owner: x, labels: {a: b}}}",
                       "merge-patch+json")["reason"],
            "Invalid");
  must(server.connect_as("operator").perform({unit_key("a"), op::Finish{}}));

  server.restart();
  EXPECT_EQ(must(root.get(unit_key("a")))->metadata().owner, "robot");
  const std::string history = squeezed(server.sluice({"history", "a"}).out);
  EXPECT_TRUE(has(history, " robot created "));
  EXPECT_TRUE(has(history, " operator finished "));
}

TEST_F(Tls, StrangersAreRefusedAtBothDoors) {
  EXPECT_THAT(refusal({.ca_file = server.secrets / "ca.crt"}), HasSubstr("is required"));
  EXPECT_THAT(refusal(server.credentials("nobody")), testing::EndsWith("the token is not known"));
  EXPECT_THAT(refusal(holding(server.authority.issue("nobody"))),
              HasSubstr("\"nobody\" is not known"));
  const Certificate forged = Certificate("other").issue("robot.example");
  const Certificate old =
      server.authority.issue("robot.example", {.time_left = std::chrono::hours(-1)});
  for (const Certificate& bad : {forged, old}) {
    EXPECT_THAT(refusal(holding(bad)), HasSubstr("does not accept this side's certificate"));
    EXPECT_EQ(HttpsClient(server.http_address(), bad.files(server.authority))
                  .send("GET", workloads)
                  .status,
              0);
  }

  for (const std::string& target :
       {workloads, std::string("/version"), std::string("/metrics"), std::string("/ui/overview"),
        std::string("/sluice/v1/usage"), std::string("/nowhere")}) {
    const Answer answer = server.https("")->send("GET", target);
    EXPECT_EQ(answer["reason"], "Unauthorized") << target;
    EXPECT_EQ(answer.message.header("www-authenticate"), "Bearer");
  }
  EXPECT_EQ(server.https(token_of("nobody"))->send("GET", workloads).status, 401);
  EXPECT_EQ(server.https("")->send("GET", "/readyz").status, 200);
  // Before the body is sent.
  EXPECT_EQ(server.https("")
                ->exchange("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 9999\r\n\r\n")
                .status,
            401);
}

TEST(Scraping, TheApiListenerShowsMetricsOnlyToThoseWhoSeeEveryNamespace) {
  const SecureServer server(identity("prometheus", "role: reader") +
                            identity("tenant", "role: admin, namespaces: [team]"));
  EXPECT_EQ(server.https("")->send("GET", "/metrics").status, 401);
  EXPECT_EQ(server.https(token_of("tenant"))->send("GET", "/metrics").status, 403);
  EXPECT_EQ(server.https(token_of("prometheus"))->send("GET", "/metrics").status, 200);
}

TEST_F(Tls, EachRequestOfAConnectionNeedsItsOwnToken) {
  const auto https = server.https(token_of("operator"));
  EXPECT_EQ(https->send("GET", workloads).status, 200);
  https->set_token("");
  EXPECT_EQ(https->send("GET", workloads).status, 401);
  const auto with = [&](const std::string& header) {
    return https->exchange(http::format_request("GET", workloads, header + "\r\n")).status;
  };
  EXPECT_EQ(with("Authorization: Basic " + token_of("operator")), 401);
  EXPECT_EQ(with("Authorization: bearer " + token_of("operator")), 200);
  EXPECT_EQ(
      with("Authorization: Bearer " + token_of("operator") + "\r\nOrigin: https://site.example"),
      403);
}

TEST_F(Tls, TheClientVerifiesTheServersCertificateAndName) {
  client::Credentials credentials = server.credentials("operator");
  serve_with(Certificate("other").issue_for_loopback());
  EXPECT_THAT(refusal(credentials), HasSubstr("unable to get local issuer certificate"));
  serve_with(server.authority.issue("127.0.0.1", {.names = "DNS:elsewhere.example"}));
  EXPECT_THAT(refusal(credentials), HasSubstr("IP address mismatch"));
  const std::string port = server.tcp_address().substr(server.tcp_address().find(':'));
  const client::Options by_name{
      .server = "localhost" + port, .timeout = wait_limit, .credentials = credentials};
  EXPECT_THAT(Client::connect(by_name).error().message, HasSubstr("hostname mismatch"));
  serve_with(server.authority.issue(
      "server", {.names = "IP:127.0.0.1", .time_left = std::chrono::hours(-1)}));
  EXPECT_THAT(refusal(credentials), HasSubstr("certificate has expired"));

  serve_with(server.authority.issue_for_loopback());
  EXPECT_TRUE(Client::connect(by_name));
  credentials.ca_file.clear();  // The system's do not know it.
  EXPECT_THAT(refusal(credentials), HasSubstr("cannot be trusted"));
}

TEST_F(Tls, ASideThatLacksTlsIsToldSo) {
  EXPECT_THAT(server.connect({}).error().message, HasSubstr("if it serves TLS, give --ca-file"));
  const Server plain({"--listen", "127.0.0.1:0"});
  const Result<Client> client = Client::connect({.server = plain.tcp_address(),
                                                 .timeout = wait_limit,
                                                 .credentials = server.credentials("operator")});
  EXPECT_THAT(client.error().message, HasSubstr("does not speak TLS"));
}

TEST_F(Tls, CarriesLargeTrafficBothWaysAndResumesAfterARestart) {
  Follower follower(server.connect_as("operator"));
  Client writer = server.connect_as("operator");
  const std::string payload(limits::mib, 'p');
  constexpr std::size_t count = 24;
  std::size_t answered = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const Operation large =
        create(unit("u" + std::to_string(i)).with([&](UnitSpec& spec) { spec.payload = payload; }));
    writer.send(api::Transact{{{large}}, true}, [&](const Result<api::Receipt>& receipt) {
      EXPECT_TRUE(must(receipt).results.front().object->spec_as<UnitSpec>().payload == payload);
      ++answered;
    });
  }
  poll_until(writer, [&] { return answered >= count / 2; });
  server.restart();
  poll_until(writer, [&] { return answered == count; });
  poll_until(follower.client, [&] { return follower.heard.size() == count; });
  EXPECT_EQ(server.https(token_of("operator"))->send("GET", workloads).body["items"].items().size(),
            count);
}

TEST_F(Tls, ARevokedIdentityLosesItsConnectionsAndWatchesAndOthersKeepTheirs) {
  Follower revoked(server.connect_as("operator"));
  Client kept =
      must(Client::connect({.server = server.tcp_address(),
                            .timeout = wait_limit,
                            .reconnect = false,
                            .credentials = holding(server.authority.issue("robot.example"))}));
  const auto watching = server.https(token_of("operator"));
  ASSERT_EQ(watching->send("GET", workloads + "?watch=true").status, 200);

  server.write_access(robot_entry);
  reload("reloaded");
  must(kept.perform(create(unit("late"))));
  EXPECT_EQ(revoked.await_end(), Code::Unauthenticated);
  EXPECT_TRUE(revoked.heard.empty());
  EXPECT_EQ(code_of(revoked.client.get(unit_key("late"))), Code::Unauthenticated);
  EXPECT_THAT(watching->rest(), Not(HasSubstr("late")));
  EXPECT_EQ(server.https(token_of("operator"))->send("GET", workloads).status, 401);
}

TEST_F(Tls, AnIdentityWithNewRightsGoesOnUnderThose) {
  Follower narrowed(server.connect_as("operator"));
  server.write_access(identity("operator", "role: reader, namespaces: [default]"));
  reload("reloaded");
  EXPECT_EQ(narrowed.await_end(), Code::Forbidden);
  EXPECT_EQ(code_of(narrowed.client.perform(create(unit("a")))), Code::Forbidden);
  EXPECT_TRUE(narrowed.client.list({.ns = "default"}));
}

TEST_F(Tls, AClientTakesUpItsNewToken) {
  Follower follower(server.connect_as("operator"));
  save_secret(server.secrets / "operator.token", "\xEF\xBB\xBF" + token_of("second") + "\r\n");
  server.write_access("- {name: operator, role: admin, token: " + token_of("second") + "}\n");
  reload("reloaded");
  must(root.perform(create(unit("a"))));
  poll_until(follower.client, [&] { return follower.heard.contains("a"); });
}

TEST_F(Tls, ABadNewFileKeepsTheOld) {
  server.write_access("- {name: operator, role: " + token_of("operator") + "}\n");
  EXPECT_THAT(reload("not reloaded"), HasSubstr("access.yaml: line 2: identities[0].role must be"));
  std::filesystem::remove(server.secrets / "access.yaml");
  reload("cannot read");
  save_secret(server.secrets / "server.key", server.authority.key_pem());
  reload("server.key is not the key of");
  EXPECT_TRUE(server.connect(server.credentials("operator")));

  // The bad key does not hold up a revocation.
  server.write_access(robot_entry);
  reload("reloaded file=");
  EXPECT_THAT(refusal(server.credentials("operator")), HasSubstr("not known"));
}

TEST_F(Tls, NewCertificatesAreTakenUpWithoutASignal) {
  Follower by_token(server.connect_as("operator"));
  Follower by_certificate(must(server.connect(holding(server.authority.issue("robot.example")))));
  const Certificate next("next");
  save_secret(server.secrets / "client-ca.crt", next.pem());
  EXPECT_EQ(by_certificate.await_end(), Code::Unauthenticated);
  EXPECT_TRUE(server.connect(holding(next.issue("robot.example"))));

  next.issue_for_loopback().save(server.secrets / "server");
  client::Credentials trusting_next = server.credentials("operator");
  trusting_next.ca_file = server.secrets / "client-ca.crt";
  EXPECT_TRUE(eventually([&] { return server.connect(trusting_next).has_value(); }));
  // It trusts only the old authority, so this is still its first connection.
  EXPECT_TRUE(by_token.client.perform(create(unit("a"))));
}

TEST_F(Tls, AMountedSecretIsTakenUpWhenItsLinkMoves) {
  namespace fs = std::filesystem;
  const auto mount = [&](const std::string& version, const std::string& entries) {
    fs::create_directory(server.secrets / version);
    save_secret(server.secrets / (version + "/access.yaml"), "identities:\n" + entries);
    fs::create_directory_symlink(version, server.secrets / "..data_tmp");
    fs::rename(server.secrets / "..data_tmp", server.secrets / "..data");
  };
  server.stop();
  mount("..1", operator_entry);
  fs::remove(server.secrets / "access.yaml");
  fs::create_symlink("..data/access.yaml", server.secrets / "access.yaml");
  server.start();
  Follower follower(server.connect_as("operator"));
  mount("..2", robot_entry);
  EXPECT_EQ(follower.await_end(), Code::Unauthenticated);
}

TEST_F(Tls, ChangesAreStillSeenAfterTheirDirectoryWasReplaced) {
  namespace fs = std::filesystem;
  const fs::path secrets = fs::path(server.secrets / "access.yaml").parent_path();
  const TemporaryDirectory aside;
  Follower by_certificate(must(server.connect(holding(server.authority.issue("robot.example")))));
  Follower by_token(server.connect_as("operator"));
  fs::copy(secrets, aside / "new");
  save_secret(aside / "new/access.yaml", "identities:\n" + operator_entry);
  fs::rename(secrets, aside / "old");
  fs::rename(aside / "new", secrets);
  EXPECT_EQ(by_certificate.await_end(), Code::Unauthenticated);
  server.write_access(robot_entry);
  EXPECT_EQ(by_token.await_end(), Code::Unauthenticated);
}

TEST_F(Tls, TheCommandLineTakesItsFilesFromOptionsOrVariables) {
  const client::Credentials robot = holding(server.authority.issue("robot.example"));
  const ProcessOptions variables{
      .environment = {"SLUICE_SERVER=" + server.tcp_address(), "SLUICE_CA_FILE=" + robot.ca_file,
                      "SLUICE_CERT_FILE=" + robot.cert_file, "SLUICE_KEY_FILE=" + robot.key_file}};
  const Exit ran =
      run(sluice_command(words("run --queue q --request cpu=1 -- echo done")), variables);
  EXPECT_EQ(ran.out, "done\n") << ran;
  EXPECT_EQ(run(sluice_command(words("suspend clusterqueue/q")), variables).err,
            "sluice: robot may not write cluster queue q: a submitter writes only units\n");

  Process watch(server.command_as("operator", {"watch"}));
  watch.await_out("existing");
  server.write_access(robot_entry);
  const Exit ended = watch.wait();
  EXPECT_EQ(ended.code, 1);
  EXPECT_THAT(ended.err, testing::EndsWith("the token is not known\n"));
}

TEST_F(Tls, KubectlWorksThroughTheKubeconfig) {
  if (!is_installed("kubectl")) GTEST_SKIP() << "kubectl is not installed";
  const std::string config = server.directory() / "kubeconfig";
  const auto kubectl = [&](const std::string& line) {
    return words("kubectl " + line,
                 {"--kubeconfig", config, "--cache-dir", server.directory() / "cache"});
  };
  const auto configure = [&](const Exit& printed) {
    ASSERT_TRUE(printed.ok()) << printed;
    EXPECT_THAT(printed.out, Not(testing::AnyOf(HasSubstr("secret-"), HasSubstr("KEY"))));
    std::ofstream(config) << printed.out;
  };

  // Relative paths, and through the Unix socket.
  holding(server.authority.issue("robot.example"));
  configure(server.sluice(
      words("kubeconfig --ca-file ca.crt --cert-file client.crt --key-file client.key"),
      {.directory = server.secrets / "."}));
  const Exit applied =
      run(kubectl("apply --server-side -f -"), {.input = to_string(yaml(workload("name: a")))});
  EXPECT_TRUE(applied.ok()) << applied;
  EXPECT_THAT(run(kubectl("delete clusterqueue q")).err, HasSubstr("(Forbidden): robot may not"));

  configure(run(server.command_as("operator", {"kubeconfig"})));
  EXPECT_EQ(run(kubectl("get workload a -o jsonpath={.metadata.owner}")).out, "robot");
  Process watch(kubectl("get workloads --watch"));
  watch.await_out("a ");
  server.write_access(robot_entry);
  watch.wait();
  EXPECT_THAT(run(kubectl("get workloads")).err, HasSubstr("You must be logged in"));
  EXPECT_THAT(server.sluice({"kubeconfig"}).err, HasSubstr("give --token-file"));
}

TEST(TlsOptions, AreRefusedUnlessWholeAndReadable) {
  const ServerFiles files(both_entries);
  const auto refusal = [&](const std::string& flags) {
    const Exit exit = run(sluice_command(words("serve --data data --socket socket " + flags)),
                          {.directory = files.secrets / "."});
    EXPECT_FALSE(std::filesystem::exists(files.secrets / "data")) << flags;
    return std::to_string(exit.code) + " " + exit.err;
  };
  EXPECT_THAT(refusal("--tls-cert server.crt --tls-key server.key"), HasSubstr("needs --access"));
  EXPECT_THAT(refusal("--tls-cert server.crt --access access.yaml"), HasSubstr("given together"));
  EXPECT_THAT(refusal("--tls-client-ca ca.crt"), HasSubstr("needs --tls-cert"));
  EXPECT_THAT(refusal("--access missing"), HasSubstr("1 sluice: cannot read missing"));
  EXPECT_THAT(refusal("--access access.yaml --tls-cert server.key --tls-key server.key"),
              HasSubstr("1 sluice: server.key holds no certificate"));
}

TEST(BeyondLoopback, StartsOnlyWithTlsAndAccess) {
  if (!is_installed("unshare") || !run(words("unshare --map-current-user --net true")).ok()) {
    GTEST_SKIP() << "no network namespace can be made";
  }
  const ServerFiles files(both_entries);
  const std::string socket = files.secrets / "socket";
  const auto isolated = [&](const std::string& listeners, const Arguments& flags) {
    Arguments command = words("unshare --map-current-user --net",
                              sluice_command(words("serve " + listeners, flags)));
    command.insert(command.end(), {"--data", files.secrets / "data", "--socket", socket});
    return command;
  };
  EXPECT_THAT(run(isolated("--listen 0.0.0.0:7400", {})).err,
              HasSubstr("--listen: must be a loopback"));
  EXPECT_THAT(run(isolated("--http [::]:7401", {"--access", files.secrets / "access.yaml"})).err,
              HasSubstr("--http: must be a loopback"));

  Process server(isolated("--listen 0.0.0.0:7400 --http 0.0.0.0:7401", files.tls_flags()));
  server.await_err(" ready ");
  const auto kubeconfig = [&](const std::string& more) {
    return run(sluice_command(words("kubeconfig --token-file t --server unix:" + socket + more)))
        .out;
  };
  EXPECT_THAT(kubeconfig(""), HasSubstr("https://localhost:7401"));
  EXPECT_THAT(kubeconfig(" --host queue.example"), HasSubstr("https://queue.example:7401"));
  EXPECT_THAT(server.err(), Not(HasSubstr("warning")));
}

}  // namespace
}  // namespace sluice::test
