// What holds without TLS: the modes of files, the Unix socket's users, and plain loopback.

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"
#include "tests/support/secure_server.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;

// What the group and others may do with the path or with anything below it.
mode_t widest_mode(const std::string& path) {
  namespace fs = std::filesystem;
  fs::perms all = fs::status(path).permissions();
  if (fs::is_directory(path)) {
    for (const auto& entry : fs::recursive_directory_iterator(path))
      all |= entry.status().permissions();
  }
  return static_cast<mode_t>(all) & (S_IRWXG | S_IRWXO);
}

TEST(Local, TheSocketMayBeTheGroupsButTheDataNever) {
  namespace fs = std::filesystem;
  const mode_t usual_mask = umask(0);
  Server server;
  umask(usual_mask);
  EXPECT_EQ(widest_mode(server.data()) | widest_mode(server.socket()), 0U);

  // As 0.1.0 left it with --unix-group.
  server.stop();
  const auto open_to_group = [](const fs::path& path) {
    chmod(path.c_str(), fs::is_directory(path) ? 02750 : 0640);
  };
  open_to_group(server.data());
  for (const auto& entry : fs::recursive_directory_iterator(server.data())) open_to_group(entry);

  const gid_t group = geteuid() == 0 ? 4242 : getegid();
  server.flags() = {"--unix-group", std::to_string(group)};
  server.start();
  struct stat socket {};
  ASSERT_EQ(stat(server.socket().c_str(), &socket), 0);
  EXPECT_EQ(socket.st_gid, group);
  EXPECT_EQ(widest_mode(server.socket()), 0060U);
  const std::string backup = server.directory() / "backup";
  EXPECT_TRUE(server.sluice({"backup", "--to", backup}).ok());
  server.stop();
  EXPECT_EQ(widest_mode(server.data()) | widest_mode(backup), 0U);
}

TEST(Local, CopiesOfTheDataArePrivateWhateverTheUmask) {
  Server server;
  server.stop();
  const Exit made = run({"sh", "-ec",
                         R"(umask 0
                            "$0" store backup --data data --to backup
                            "$0" store restore --from backup --data restored
                            "$0" store repair --data data --to repaired
                            "$0" store export --data data > export
                            "$0" store import -f export --data imported)",
                         sluice_command({}).front()},
                        {.directory = server.directory().path()});
  ASSERT_TRUE(made.ok()) << made;
  for (const char* copy : {"backup", "restored", "repaired", "export", "imported"}) {
    EXPECT_EQ(widest_mode(server.directory() / copy), 0U) << copy;
  }
}

TEST(Local, AGroupMustExistAndBeAbleToReachTheSocket) {
  const TemporaryDirectory directory;
  const auto refusal = [&](const std::string& group) {
    return run(sluice_command({"serve", "--data", directory / "data", "--unix-group", group})).err;
  };
  EXPECT_THAT(refusal("no-such-group"), HasSubstr("--unix-group: there is no group"));
  EXPECT_THAT(refusal(std::to_string(getegid())), HasSubstr("--unix-group needs --socket"));
}

TEST(Local, OnTheUnixSocketTheUidIsTheIdentity) {
  const std::string uid = std::to_string(geteuid());
  SecureServer server(identity("operator", "role: admin"));
  client::Client client = connect_to(server.address());
  EXPECT_EQ(must(client.call(api::Transact{{{create(unit("a"))}}, true}))
                .results[0]
                .object->metadata()
                .owner,
            "uid:" + uid);

  server.write_access(identity("operator", "role: admin") +
                      "- {name: me, role: reader, uid: " + uid + "}\n");
  server.process().signal(SIGHUP);
  server.process().await_err("reloaded");
  EXPECT_EQ(code_of(client.perform(create(unit("b")))), Code::Forbidden);
  const Exit with_token =
      server.sluice({"delete", "a", "--token-file", server.credentials("operator").token_file});
  EXPECT_EQ(with_token.err, "sluice: me may not write unit default/a: it is a reader\n");
}

TEST(Local, ATrustedLoopbackIsAnAnonymousAdminAndServeSaysSo) {
  KubeServer server({"--listen", "127.0.0.1:0", "--trust-loopback"});
  EXPECT_THAT(server.process().await_err("warning"), HasSubstr("acts as admin"));
  server.create_queue(1);
  must(connect_to(server.tcp_address()).perform(create(unit("a"))));
  EXPECT_EQ(server.get(workloads + "/a")["metadata.owner"], "anonymous");
  EXPECT_TRUE(has(server.sluice({"history", "clusterqueue/q"}).out, " anonymous "));
}

TEST(Local, AWebPageCannotDriveEitherPlainDoor) {
  const KubeServer server({"--listen", "127.0.0.1:0"});
  const auto posting = [](const std::string& headers) {
    const std::string body = to_string(yaml(workload("generateName: a")));
    return "POST " + workloads + " HTTP/1.1\r\n" + headers +
           "\r\nContent-Type: application/json\r\nContent-Length: " + std::to_string(body.size()) +
           "\r\n\r\n" + body;
  };
  for (const char* foreign :
       {"Host: site.example", "Host: localhost.site.example:80", "Host: 127.0.0.1.site.example",
        "Host: localhost\r\nOrigin: http://site.example", "Host: localhost\r\nOrigin: null",
        "Host: localhost:1\r\nOrigin: http://localhost:2"}) {
    EXPECT_EQ(server.exchange(posting(foreign)).status, 403) << foreign;
  }
  const RawSocket native(server.tcp_address());
  native.send(posting("Host: localhost"));
  native.receive_all();
  EXPECT_EQ(server.get(workloads).names(), "");

  for (const char* own :
       {"Host: LOCALHOST:1", "Host: [::1]:1", "Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1"}) {
    EXPECT_EQ(server.exchange(posting(own)).status, 201) << own;
  }
}

TEST(Local, UsersTextCannotSteerATerminal) {
  KubeServer server;
  server.create_queue(4);
  static const std::string right_to_left{'\xe2', '\x80', '\xae'};
  const std::string text = "x\x1b[2J\xc2\x9b\r\a\nforged" + right_to_left;
  client::Client client = connect_to(server.address());
  must(client.perform(create(unit("a").cpu(1).claimable().annotation("note", text))));
  must(client.perform({unit_key("a"), op::Evict{text}}));
  must(client.perform({unit_key("a"), op::Finish{"Failed", text}}));

  const auto expect_tame = [](const std::string& shown, const std::string& source) {
    EXPECT_TRUE(has(shown, "forged")) << source;
    for (const char* raw : {"\x1b", "\xc2\x9b", "\r", "\a", "\nforged", right_to_left.c_str()}) {
      EXPECT_EQ(shown.find(raw), std::string::npos) << source << ":\n" << shown;
    }
  };
  for (const char* line : {"get units -o wide", "describe a", "history a", "watch --count 1",
                           "get unit a -o yaml", "get unit a -o json", "history a -o jsonl"}) {
    expect_tame(server.sluice(words(line)).out, line);
  }
  expect_tame(server.sluice({"get", "unit", text}).err, "an error");
  // Older kubectls print a cell as it comes.
  const Answer events =
      server.get("/api/v1/namespaces/default/events?fieldSelector=involvedObject.name=a",
                 "application/json;as=Table;v=v1;g=meta.k8s.io");
  std::string cells;
  for (const codec::Json& row : events.body["rows"].items()) {
    for (const codec::Json& cell : row["cells"].items()) cells += cell.text().view();
  }
  expect_tame(cells, "a Table");
  server.stop();
  expect_tame(run(sluice_command(words("store dump -o yaml --data", {server.data()}))).out,
              "a dump");
  expect_tame(run(sluice_command({"serve", "--data", server.data(), "--socket", server.socket(),
                                  "--log-format", "json", "--access", text}))
                  .err,
              "the log");
}

}  // namespace
}  // namespace sluice::test
