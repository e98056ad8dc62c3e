#include <gmock/gmock.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "net/address/address.h"
#include "tests/support/command_line.h"

// What a pod or a service manager needs of `serve`.
namespace sluice::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;

std::string flavor_manifest(const std::string& name, const std::string& spec = "{}") {
  return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: " + name +
         "}, spec: " + spec + "}\n";
}

json status_of_server(const Server& server) {
  return json::parse(server.sluice({"status", "-o", "json"}).out);
}

TEST(Sidecar, OptionsComeFromVariablesAndTheConfigFile) {
  const TemporaryDirectory directory;
  const std::string config = directory.write(
      "config.yaml", "data: " + directory / "data" + "\nsocket: unused\nfairSharing: {}\n");
  const std::string socket = directory / "socket";
  Process server(sluice_command({"serve", "--fair-sharing=false"}),
                 {.environment = {"SLUICE_CONFIG=" + config, "SLUICE_SOCKET=" + socket,
                                  "SLUICE_FAIR_SHARING=true", "SLUICE_COLOUR=red"},
                  .directory = directory.path()});
  server.await_err("unknown variable SLUICE_COLOUR");
  EXPECT_THAT(server.await_err(" ready "), HasSubstr("socket=" + socket));
  EXPECT_TRUE(fs::exists(directory / "data"));
  const Exit settings = run(
      sluice_command({"--server", "unix:" + socket, "get", "settings", "settings", "-o", "json"}));
  EXPECT_FALSE(json::parse(settings.out).at("spec").contains("fairSharing")) << settings;
}

TEST(Sidecar, AppliesAMountedConfigMapAtEachStart) {
  const TemporaryDirectory mount;
  // As the kubelet writes a version: a hidden folder, and then the link to it.
  const auto publish = [&](const std::string& version, const std::string& flavor) {
    mount.write(version + "/queues.yaml", read_file(source_path("examples/queues.yaml")));
    mount.write(version + "/more/flavor.yaml", flavor);
    fs::remove(mount / "..data");
    fs::create_symlink(version, mount / "..data");
  };
  publish("..2030_01_01.1", flavor_manifest("extra"));
  fs::create_symlink("..data/queues.yaml", mount / "queues.yaml");
  fs::create_symlink("..data/more", mount / "more");
  fs::create_symlink(".", mount / "loop");

  Server server({"--apply", mount.path()});
  EXPECT_THAT(server.sluice({"get", "localqueues", "-A", "-o", "name"}).out, HasSubstr("/"));
  EXPECT_TRUE(server.sluice({"get", "flavor", "extra"}).ok());

  const json before = status_of_server(server);
  server.restart();
  EXPECT_EQ(status_of_server(server), before);

  server.kill();
  publish("..2030_01_01.2", flavor_manifest("extra", "{nodeLabels: {zone: east}}"));
  server.start();
  EXPECT_THAT(server.sluice({"get", "flavor", "extra", "-o", "yaml"}).out, HasSubstr("east"));
}

TEST(Sidecar, DoesNotStartWithoutWhatItWasToApply) {
  const TemporaryDirectory directory;
  const auto refusal = [&](const std::string& file, const Arguments& more = {}) {
    Arguments flags{"serve",   "--data", directory / "data", "--socket", directory / "socket",
                    "--apply", file};
    flags.insert(flags.end(), more.begin(), more.end());
    const Exit exit = run(sluice_command(flags));
    EXPECT_EQ(exit.code, 1) << exit;
    return exit.err;
  };
  EXPECT_THAT(refusal(directory / "missing"), HasSubstr("missing"));
  EXPECT_THAT(refusal(source_path("examples/units.yaml")), HasSubstr("takes no units"));
  EXPECT_FALSE(fs::exists(directory / "data"));

  const std::string two =
      directory.write("two.yaml", flavor_manifest("a") + "---\n" + flavor_manifest("b"));
  EXPECT_THAT(refusal(two, {"--max-objects", "3"}), HasSubstr("two.yaml:3: "));
}

TEST(Sidecar, EveryLineOfAJsonLogIsJson) {
  const TemporaryDirectory directory;
  const std::string socket = directory / "a\"\n\x1b{}b";
  const Arguments command = sluice_command(
      {"serve", "--data", directory / "data", "--socket", socket, "--log-format", "json"});
  Process server(command);
  const json ready = json::parse(server.await_err("ready"));
  EXPECT_EQ(ready.at("level"), "info");
  EXPECT_EQ(ready.at("message"), "ready");
  EXPECT_EQ(ready.at("socket"), socket);

  const Exit second = run(command);
  EXPECT_EQ(second.code, 1);
  EXPECT_EQ(json::parse(second.err).at("level"), "error");

  server.signal(SIGTERM);
  std::istringstream log(server.wait().err);
  std::vector<std::string> messages;
  for (std::string line; std::getline(log, line);) messages.push_back(json::parse(line)["message"]);
  EXPECT_THAT(messages, testing::ElementsAre("ready", "draining", "stopped"));
}

TEST(Sidecar, StatusSucceedsOnlyWhileTheServerAnswers) {
  Server server;
  EXPECT_EQ(status_of_server(server).at("state"), "ready");
  EXPECT_TRUE(server.sluice({"status"}).ok());

  server.process().signal(SIGSTOP);
  EXPECT_EQ(server.sluice({"status", "--live", "--timeout", "100ms"}).code, 1);
  server.kill();
  EXPECT_EQ(server.sluice({"status", "--live"}).code, 1);
}

TEST(Sidecar, TellsSystemdWhenItIsReady) {
  const TemporaryDirectory directory;
  const std::string address = resolve({.path = directory / "notify"})->front();
  const int manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  ASSERT_EQ(bind(manager, reinterpret_cast<const sockaddr*>(address.data()),
                 static_cast<socklen_t>(address.size())),
            0);
  const timeval wait_max{.tv_sec = wait_limit.count()};
  setsockopt(manager, SOL_SOCKET, SO_RCVTIMEO, &wait_max, sizeof wait_max);

  const Process server(
      sluice_command({"serve", "--data", directory / "data", "--socket", directory / "socket"}),
      {.environment = {"NOTIFY_SOCKET=" + directory / "notify"}});
  std::array<char, 64> state{};
  TEMP_FAILURE_RETRY(recv(manager, state.data(), state.size() - 1, 0));
  close(manager);
  EXPECT_STREQ(state.data(), "READY=1");
  EXPECT_TRUE(run(sluice_command({"--server", "unix:" + directory / "socket", "status"})).ok());
}

}  // namespace
}  // namespace sluice::test
