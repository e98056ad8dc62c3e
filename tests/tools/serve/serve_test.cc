#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "net/client/client.h"
#include "tests/support/builders.h"
#include "tests/support/eventually.h"
#include "tests/support/server.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

Settings stored_settings(const std::string& address) {
  const ObjectPtr stored = client::Client::connect({.server = address})
                               .value()
                               .get(key_of(Kind::Settings, settings_name))
                               .value();
  return *stored->spec_as<Box<Settings>>();
}

void expect_refusal(const Arguments& flags, int code, const std::string& cause) {
  Arguments command = sluice_command({"serve"});
  command.insert(command.end(), flags.begin(), flags.end());
  const Exit exit = run(command);
  EXPECT_EQ(exit.code, code) << exit;
  EXPECT_THAT(exit.err, HasSubstr(cause));
  if (code == 1) {
    EXPECT_EQ(std::ranges::count(exit.err, '\n'), 1) << exit;
  }
}

TEST(Serve, TellsThePortThatItGotAndServesThere) {
  Server server({"--listen", "127.0.0.1:0"});
  EXPECT_EQ(stored_settings(server.tcp_address()), Settings{});
  EXPECT_EQ(server.stop().code, 0);
  EXPECT_FALSE(std::filesystem::exists(server.socket()));
}

TEST(Serve, TakesNothingThatAnotherServerIsUsing) {
  const Server first({"--listen", "127.0.0.1:0"});
  const std::string data = first.directory() / "other-data";
  const std::string socket = first.directory() / "other-socket";
  expect_refusal({"--data", first.data(), "--socket", socket}, 1, first.data());
  expect_refusal({"--data", data, "--socket", first.socket()}, 1, first.socket());
  expect_refusal({"--data", data, "--socket", socket, "--listen", first.tcp_address()}, 1,
                 first.tcp_address());
  EXPECT_EQ(stored_settings(first.address()), Settings{});
}

TEST(Serve, RefusesWrongFlagsBeforeItTouchesTheDirectory) {
  const TemporaryDirectory directory;
  const auto with = [&](const std::string& flag, const std::string& value) {
    return Arguments{"--data", directory / "data", "--socket", directory / "socket", flag, value};
  };
  for (const char* listener : {"--listen", "--http"}) {
    // The missing file stops a server that fails to refuse the address before it can listen.
    Arguments flags = with("--apply", directory / "missing.yaml");
    flags.insert(flags.end(), {listener, "0.0.0.0:0"});
    expect_refusal(flags, 2, "loopback");
  }
  expect_refusal(with("--keep-finished", "soon"), 2, "--keep-finished");
  expect_refusal(with("--config", directory / "missing.yaml"), 1, "missing.yaml");
  expect_refusal(with("--config", directory.write("typo.yaml", "\nfairShareing: {}\n")), 1,
                 "typo.yaml: line 2");
  EXPECT_FALSE(std::filesystem::exists(directory / "data"));
}

TEST(Serve, NamesTheCommandThatHelpsWithADamagedStore) {
  Server server;
  server.stop();
  for (const auto& file : std::filesystem::recursive_directory_iterator(server.data())) {
    if (file.path().extension() == ".sst") std::filesystem::resize_file(file, 10);
  }
  expect_refusal({"--data", server.data(), "--socket", server.socket()}, 1, "sluice store");
}

TEST(Serve, EachStartStoresTheSettingsOfItsFileAndFlags) {
  Server server;
  const std::string config =
      server.directory().write("config.yaml", "keepFinished: 1h\nwaitForPodsReady: {timeout: 5m}");
  server.flags() = {"--config", config, "--fair-sharing", "--keep-finished", "forever"};
  server.restart();
  const Settings settings = stored_settings(server.address());
  EXPECT_TRUE(settings.fair_sharing);
  EXPECT_EQ(settings.keep_finished, std::nullopt);
  EXPECT_EQ(settings.wait_for_pods_ready->timeout, 5min);

  const auto head = [&] { return client::Client::probe({.server = server.address()})->head; };
  const Revision before = head();
  server.restart();
  EXPECT_EQ(head(), before);

  server.flags() = {};
  server.restart();
  EXPECT_EQ(stored_settings(server.address()), Settings{});
}

TEST(Serve, AStartLogsWhatItChangesInTheSettings) {
  Server server;
  const std::string applied = server.directory().write(
      "settings.yaml",
      "{apiVersion: sluice/v1, kind: Settings, metadata: {name: settings}, spec: {keepFinished: "
      "forever, fairSharing: {}}}");
  const Exit exit = server.sluice({"apply", "-f", applied});
  ASSERT_TRUE(exit.ok()) << exit;
  server.restart();
  EXPECT_THAT(server.process().err(), HasSubstr("change the stored settings"));
  EXPECT_THAT(server.process().err(), HasSubstr("fairSharing from {} to unset"));
  EXPECT_THAT(server.process().err(), HasSubstr("keepFinished from \"forever\" to \"24h"));
  server.stop();
  server.start();
  EXPECT_THAT(server.process().err(), testing::Not(HasSubstr("warning")));
}

TEST(Serve, WarnsOfAnEmptyConfigFile) {
  Server server;
  for (const std::string text : {"", "\xef\xbb\xbf\r\n", "# keepFinished: 1h\n", "---\n", "{}"}) {
    server.flags() = {"--config", server.directory().write("config.yaml", text)};
    server.restart();
    const bool warned = server.process().err().find("config file is empty") != std::string::npos;
    EXPECT_EQ(warned, text != "{}") << text;
  }
}

// Runs sluice as the user 0 with `directory` as its /tmp, away from any real default socket.
Arguments with_own_tmp(const TemporaryDirectory& directory, const Arguments& arguments) {
  Arguments all{"unshare",
                "--map-root-user",
                "--mount",
                "sh",
                "-c",
                R"(exec 3<"$1" && mount --bind "$0" /tmp && shift && exec /proc/self/fd/3 "$@")",
                directory.path()};
  std::ranges::copy(sluice_command(arguments), std::back_inserter(all));
  return all;
}

TEST(Serve, TheDefaultSocketIsUsedOnlyInADirectoryOfTheUsersOwn) {
  namespace fs = std::filesystem;
  const TemporaryDirectory tmp;
  if (!run(with_own_tmp(tmp, {"--help"})).ok()) GTEST_SKIP() << "mounting is not allowed";
  const Arguments serve = with_own_tmp(tmp, {"serve", "--data", "/tmp/data"});
  const Arguments get = with_own_tmp(tmp, {"get", "units"});
  const std::string directory = tmp / "sluice-0";
  {
    Process server(serve);
    server.await_err(" ready ");
    EXPECT_EQ(fs::status(directory).permissions(), fs::perms::owner_all);
    EXPECT_TRUE(run(get).ok());
  }
  const auto expect_both_to_refuse = [&] {
    for (const Arguments& command : {serve, get}) {
      EXPECT_THAT(run(command).err, HasSubstr("/tmp/sluice-0 is not a directory of yours alone"));
    }
  };
  fs::permissions(directory, fs::perms::group_write, fs::perm_options::add);
  expect_both_to_refuse();
  fs::permissions(directory, fs::perms::owner_all);
  // Only root can give it away.
  if (chown(directory.c_str(), geteuid() + 1, getegid()) == 0) expect_both_to_refuse();
  fs::remove_all(directory);
  fs::create_directory_symlink("data", directory);
  expect_both_to_refuse();
}

TEST(Serve, MaxObjectsRefusesCreationsOnly) {
  const Server server({"--max-objects", "3"});  // Two are the settings and the namespace.
  client::Client client = client::Client::connect({.server = server.address()}).value();
  EXPECT_TRUE(client.perform(create(unit("a"))));
  EXPECT_FALSE(client.perform(create(unit("b"))));
  EXPECT_TRUE(client.perform({unit_key("a"), op::Delete{}}));
  EXPECT_TRUE(client.perform(create(unit("b"))));
}

TEST(Serve, KeepsControlCharactersOutOfItsLog) {
  const TemporaryDirectory directory;
  Process server(sluice_command(
      {"serve", "--data", directory / "data", "--socket", directory / "a\x1b[2J\n{}b"}));
  EXPECT_THAT(server.await_err(" ready "), HasSubstr("a\\x1b[2J\\n{}b"));
  server.signal(SIGINT);
  EXPECT_EQ(server.wait().code, 0);
}

TEST(Serve, FlushesAndCompactionsGiveWayToRequests) {
  const int own = getpriority(PRIO_PROCESS, 0);
  const int lower = std::min(10, 19 - own);  // Niceness ends at 19.
  Server server;
  const std::string tasks = "/proc/" + std::to_string(server.process().pid()) + "/task";
  const auto niceness_of = [&](std::string_view name) {
    std::vector<int> found;
    for (const auto& task : std::filesystem::directory_iterator(tasks)) {
      if (!read_file(task.path() / "comm").starts_with(name)) continue;
      found.push_back(getpriority(PRIO_PROCESS, std::stoi(task.path().filename())) - own);
    }
    return found;
  };
  EXPECT_TRUE(eventually([&] { return niceness_of("rocksdb:") == std::vector{lower, lower}; }));
  EXPECT_THAT(niceness_of("commit"), testing::Each(0));
}

// How often the server's threads have slept, and when each of its files was last written.
std::string traces_of(Server& server) {
  std::string traces;
  const std::string tasks = "/proc/" + std::to_string(server.process().pid()) + "/task";
  for (const auto& task : std::filesystem::directory_iterator(tasks)) {
    const std::string status = read_file(task.path() / "status");
    traces += status.substr(status.find("voluntary_ctxt_switches"));
  }
  for (const auto& file : std::filesystem::recursive_directory_iterator(server.data())) {
    traces += std::to_string(file.last_write_time().time_since_epoch().count());
  }
  return traces;
}

TEST(Serve, ComesToRestWhereItNeitherWritesNorWakes) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer has a thread of its own that never rests";
#endif
  const TemporaryDirectory files;
  Server server({"--apply",
                 files.write("conf/q.yaml", read_file(source_path("examples/queues.yaml"))),
                 "--backup-to", files / "backups"});
  client::Client client = client::Client::connect({.server = server.address()}).value();
  ASSERT_TRUE(client.transact(working_queue(cluster_queue("q").cpu(1))));
  ASSERT_TRUE(client.perform(create(unit("a").cpu(1))));
  bool rested = false;
  for (int tries = 0; tries < 10 && !rested; ++tries) {
    const std::string before = traces_of(server);
    client.poll(2s);  // Nothing arrives, so this is the time under observation.
    rested = traces_of(server) == before;
  }
  EXPECT_TRUE(rested);
}

}  // namespace
}  // namespace sluice::test
