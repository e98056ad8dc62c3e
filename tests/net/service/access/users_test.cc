// What other users of the machine can do, tried with their real uids.

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "tests/support/connected.h"
#include "tests/support/kube_api.h"
#include "tests/support/other_user.h"
#include "tests/support/sockets.h"

namespace sluice::test {
namespace {

using testing::HasSubstr;

class Users : public testing::Test {
 protected:
  void SetUp() override {
    if (!can_change_user()) GTEST_SKIP() << "only root can act as other users";
  }

  // With a queue, and root's unit "theirs".
  void start(Arguments flags = {}, Arguments launcher = {}) {
    flags.insert(flags.end(), {"--listen", "127.0.0.1:0"});
    server_.emplace(std::move(flags), std::move(launcher));
    chmod(server_->directory().path().c_str(), 0755);
    server_->create_queue(4);
    ASSERT_EQ(server_->post(workloads, workload("name: theirs")).status, 201);
  }

  std::string access_file(const std::string& identities) const {
    return files_.write("access.yaml", "identities: [" + identities + "]");
  }

  Answer http(const User& user, std::string_view method, const std::string& target,
              const std::string& body = {}) const {
    return as_user(user, [&] { return server_->send(method, target, body); });
  }

  static Result<api::OperationReceipt> native(const User& user, const std::string& address,
                                              const Operation& operation) {
    return as_user(user, [&] {
      return client::Client::connect({.server = address, .timeout = wait_limit})
          .and_then([&](client::Client client) { return client.perform(operation); });
    });
  }

  std::string owner_of(const std::string& name) const {
    return server_->get(workloads + "/" + name)["metadata.owner"];
  }

  const Operation delete_theirs_{unit_key("theirs"), op::Delete{}};
  TemporaryDirectory files_;
  std::optional<KubeServer> server_;
};

TEST_F(Users, ByDefaultAStrangerGetsNothingButTheProbes) {
  start({"--metrics", "127.0.0.1:0"});
  for (const std::string& target : {workloads, workloads + "?watch=true", std::string("/metrics"),
                                    std::string("/ui/overview"), std::string("/sluice/v1/usage")}) {
    EXPECT_EQ(http(bin_user, "GET", target).status, 401) << target;
  }
  EXPECT_THAT(http(bin_user, "DELETE", workloads + "/theirs")["message"],
              HasSubstr("the uid 2 is not known"));
  EXPECT_EQ(http(bin_user, "GET", "/readyz").status, 200);
  EXPECT_EQ(code_of(native(bin_user, server_->tcp_address(), delete_theirs_)),
            Code::Unauthenticated);
  EXPECT_FALSE(native(bin_user, server_->address(), delete_theirs_));
  chmod(server_->socket().c_str(), 0666);
  EXPECT_EQ(code_of(native(bin_user, server_->address(), delete_theirs_)), Code::Unauthenticated);

  const RawSocket metrics(server_->metrics_address());
  metrics.send(http::format_request("GET", workloads));
  EXPECT_THAT(metrics.receive(), HasSubstr(" 404 "));
  EXPECT_EQ(owner_of("theirs"), "uid:0");
}

TEST_F(Users, AMemberOfTheGroupIsASubmitterOnEveryWayIn) {
  start({"--unix-group", "daemon"});
  for (const std::string& address : {server_->address(), server_->tcp_address()}) {
    must(native(daemon_user, address, create(unit("own"))));
    EXPECT_EQ(owner_of("own"), "uid:1");
    EXPECT_EQ(code_of(native(daemon_user, address, delete_theirs_)), Code::Forbidden);
    EXPECT_EQ(code_of(native(daemon_user, address, create(unit("urgent").priority(1)))),
              Code::Forbidden);
    EXPECT_FALSE(native(bin_user, address, create(unit("strange"))));
    EXPECT_EQ(http(daemon_user, "DELETE", workloads + "/own").status, 200);
  }
  EXPECT_EQ(http(daemon_user, "DELETE", workloads + "/theirs").status, 403);
  EXPECT_EQ(http(daemon_user, "DELETE", kueue + "/clusterqueues/q").status, 403);
  EXPECT_EQ(http(bin_user, "GET", workloads).status, 401);
  EXPECT_EQ(http({4243}, "GET", workloads).status, 401);
  EXPECT_FALSE(
      as_user(daemon_user, [&] { return std::ifstream(server_->data() + "/identity").good(); }));
}

TEST_F(Users, ASupplementaryGroupCountsOnLoopback) {
  const Arguments with_groups{"unshare",
                              "--mount",
                              "sh",
                              "-c",
                              R"(mount --bind "$0" /etc/group && exec "$@")",
                              files_.write("group", "lab:x:4242:bin\n")};
  if (!run(with_groups).ok()) GTEST_SKIP() << "mounting is not allowed";
  start({"--unix-group", "lab"}, with_groups);
  EXPECT_EQ(http(bin_user, "POST", workloads, workload("name: a"))["metadata.owner"], "uid:2");
  EXPECT_EQ(http(daemon_user, "GET", workloads).status, 401);
}

TEST_F(Users, TheAccessFileGivesTheRolesOnLoopbackToo) {
  start({"--unix-group", "daemon", "--access", access_file("{name: guest, role: reader, uid: 2}")});
  EXPECT_EQ(http(bin_user, "GET", workloads).names(), "theirs");
  EXPECT_EQ(http(bin_user, "DELETE", workloads + "/theirs").status, 403);
  EXPECT_EQ(code_of(native(bin_user, server_->tcp_address(), delete_theirs_)), Code::Forbidden);
  EXPECT_EQ(http(daemon_user, "GET", workloads).status, 401);

  KubeWatch watch = as_user(bin_user, [&] { return server_->watch(workloads + "?watch=true"); });
  EXPECT_EQ(watch.next_line(), "ADDED theirs");
  access_file("");
  server_->process().signal(SIGHUP);
  EXPECT_THROW(watch.next(), std::runtime_error);
  EXPECT_EQ(http(bin_user, "GET", workloads).status, 401);
}

TEST_F(Users, ARequestWhoseSenderHasGoneIsNotRoots) {
  start();
  server_->process().signal(SIGSTOP);
  as_user(bin_user, [&] {
    RawSocket(server_->http_address()).send(http::format_request("DELETE", workloads + "/theirs"));
  });
  server_->process().signal(SIGCONT);
  // Connections are accepted in their order, so the first of these comes after it.
  EXPECT_EQ(server_->get("/livez").status, 200);
  EXPECT_EQ(owner_of("theirs"), "uid:0");
}

TEST_F(Users, ThoseOutsideAUserNamespaceDoNotPassForNobody) {
  const Arguments flags{"--access", access_file("{name: nobody, role: admin, uid: 65534}")};
  start(flags);
  EXPECT_EQ(http({65534}, "GET", workloads).status, 200);

  if (!run({"unshare", "--map-root-user", "true"}).ok()) GTEST_SKIP() << "no user namespaces";
  start(flags, {"unshare", "--map-root-user"});
  EXPECT_THAT(http(bin_user, "GET", workloads)["message"], HasSubstr("cannot tell which user"));
  chmod(server_->socket().c_str(), 0666);
  EXPECT_EQ(code_of(native(bin_user, server_->address(), delete_theirs_)), Code::Unauthenticated);
}

TEST_F(Users, ATrustedLoopbackLetsEverybodyInButTheSocketDoesNot) {
  start({"--trust-loopback"});
  EXPECT_FALSE(native(bin_user, server_->address(), delete_theirs_));
  EXPECT_EQ(http(bin_user, "POST", workloads, workload("name: a"))["metadata.owner"], "anonymous");
  must(native(bin_user, server_->tcp_address(), delete_theirs_));
}

TEST_F(Users, NothingIsWrittenIntoADirectoryThatAnotherHasPlanted) {
  start();
  chmod(files_.path().c_str(), 01777);
  const std::string planted = files_ / "planted";
  as_user(bin_user, [&] { std::filesystem::create_directory(planted); });
  for (const Arguments& command :
       {sluice_command({"serve", "--data", planted, "--socket", files_ / "socket"}),
        sluice_command({"store", "restore", "--from", server_->data(), "--data", planted}),
        server_->command({"backup", "--to", planted})}) {
    EXPECT_THAT(run(command).err, HasSubstr(planted + " belongs to the user 2"));
  }
  EXPECT_TRUE(std::filesystem::is_empty(planted));
}

}  // namespace
}  // namespace sluice::test
