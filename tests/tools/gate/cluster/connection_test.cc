#include "tools/gate/cluster/connection.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "tests/support/temporary_directory.h"

namespace sluice::gate::cluster {
namespace {

struct Kubeconfig : testing::Test {
  Result<Connection> read(const std::string& user, const std::string& context = {}) const {
    return read_kubeconfig(folder.write("config", R"(
current-context: main
contexts: [{name: main, context: {cluster: one, user: me, namespace: queues}}]
clusters: [{name: one, cluster: {server: "https://127.0.0.1:1/", certificate-authority-data: UEVNIQ==}}]
users: [{name: me, user: {)" + user + "}}]"),
                           context);
  }

  test::TemporaryDirectory folder;
};

TEST_F(Kubeconfig, GivesEmbeddedTextAndFilesBesideIt) {
  const std::string key = folder.write("my.key", "key");
  const Connection connection = read("client-key: my.key, token: secret").value();
  EXPECT_EQ(connection.server, "https://127.0.0.1:1");
  EXPECT_EQ(connection.home_namespace, "queues");
  EXPECT_EQ(connection.authority, "PEM!");
  EXPECT_EQ(connection.key_file, key);
  EXPECT_EQ(connection.token, "secret");
}

TEST_F(Kubeconfig, TakesLineEndsAsToolsLeaveThem) {
  const Connection connection =
      read(R"(client-key-data: "UEVN\r\nIQ==\n", token: "secret\n")").value();
  EXPECT_EQ(connection.key, "PEM!");
  EXPECT_EQ(connection.token, "secret");
}

TEST_F(Kubeconfig, NamesWhatItCannotUse) {
  using testing::HasSubstr;
  EXPECT_THAT(read("exec: {command: login}").error().message, HasSubstr("\"exec\" is not"));
  EXPECT_THAT(read("client-key: lost.key").error().message, HasSubstr("lost.key: No such file"));
  EXPECT_THAT(read("client-key-data: '%%'").error().message, HasSubstr("is not base64"));
  EXPECT_THAT(read(R"(token: "two\nlines")").error().message, HasSubstr("must be one word"));
  folder.write("empty", "\n");
  EXPECT_THAT(read("tokenFile: empty").error().message, HasSubstr("empty must hold a token"));
  EXPECT_THAT(read("", "other").error().message, HasSubstr("no context \"other\""));
}

TEST_F(Kubeconfig, NamesAFileThatIsAFolderOrHasNoEnd) {
  using testing::HasSubstr;
  EXPECT_THAT(read("client-key: .").error().message, HasSubstr("Is a directory"));
  EXPECT_THAT(read_kubeconfig(folder.path()).error().message, HasSubstr("Is a directory"));
  EXPECT_EQ(read_kubeconfig("/dev/zero").error().code, Code::TooLarge);
}

TEST(ServiceAccount, IsFoundOnlyInAPod) {
  const test::TemporaryDirectory folder;
  unsetenv("KUBERNETES_SERVICE_HOST");
  EXPECT_EQ(read_service_account(folder.path()).error().code, Code::NotFound);
  setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
  setenv("KUBERNETES_SERVICE_PORT", "443", 1);
  EXPECT_THAT(read_service_account(folder.path()).error().message, testing::HasSubstr("/token"));
  const std::string token = folder.write("token", "secret");
  folder.write("namespace", "queues\n");
  const Connection connection = read_service_account(folder.path()).value();
  EXPECT_EQ(connection.server, "https://[::1]:443");
  EXPECT_EQ(connection.token_file, token);
  EXPECT_EQ(connection.home_namespace, "queues");
}

}  // namespace
}  // namespace sluice::gate::cluster
