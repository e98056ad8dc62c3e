#include "tests/group/fixture.h"

namespace sluice::test {
namespace {

using Joining = Group;

Exit refusal_of(Server& server) {
  server.launch();
  return server.process().wait();
}

TEST_F(Joining, AStoreSeedsAGroupAndANodeIsServedAlone) {
  KubeServer first;
  first.create_queue(1);
  ASSERT_TRUE(first.sluice({"submit", "before", "--queue", "q", "--request", "cpu=1"}).ok());
  const Uid store = status_of(first).store_id;
  const std::string history = first.sluice({"history", "before", "-o", "json"}).out;
  first.stop();
  first.flags() = node_flags(first.flags());
  first.start();

  KubeServer& second = add_node();
  EXPECT_THAT(second.process().err(), HasSubstr("copied the store from " + first.tcp_address()));
  EXPECT_EQ(status_of(second).store_id, store);
  ASSERT_TRUE(second.sluice({"submit", "after", "--queue", "q", "--request", "cpu=1"}).ok());
  first.stop();
  await_lead_of(second);
  EXPECT_EQ(second.sluice({"history", "before", "-o", "json"}).out, history);
  second.stop();
  EXPECT_TRUE(run(sluice_command({"store", "verify", "--data", second.data()})).ok());

  second.flags() = {};
  second.start();
  EXPECT_THAT(second.process().err(), HasSubstr("is now a store of its own"));
  EXPECT_NE(status_of(second).store_id, store);
  client::Client alone = connect_to(second.address());
  must(alone.perform({unit_key("before"), op::Finish{}}));
  EXPECT_EQ(phase_of(*must(alone.get(unit_key("after")))), Phase::Admitted);
}

TEST_F(Joining, AnotherStoreIsRefusedAndKeepsItsData) {
  add_node();
  Server stranger;
  must(connect_to(stranger.address()).perform(create(unit("mine"))));
  stranger.stop();
  stranger.flags() = node_flags();
  const Exit exit = refusal_of(stranger);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("this directory holds store"));

  stranger.flags() = node_flags({"--etcd-prefix", "/sluice/east"});
  stranger.start();
  EXPECT_EQ(code_of(connect_to(stranger.address()).get(unit_key("mine"))), std::nullopt);
  EXPECT_EQ(code_of(connect_to(nodes[0].address()).get(unit_key("mine"))), Code::NotFound);
}

TEST_F(Joining, ANodeWaitsForEtcdAndDoesNotFoundItsGroupAgain) {
  etcd.kill(0);
  Server node(Server::Unstarted{}, node_flags());
  node.launch();
  EXPECT_THAT(node.process().await_err("cannot start yet"), HasSubstr(etcd.urls()));
  etcd.start();
  node.await_ready();
  ASSERT_TRUE(node.stop().ok());

  etcd.kill(0);
  etcd.wipe();
  etcd.start();
  const Exit exit = refusal_of(node);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr("if etcd has lost its data"));
}

TEST_F(Joining, ANodeThatTheLogHasLeftBehindGetsACheckpoint) {
  KubeServer& leader = add_node({"--max-etcd-log", "1Mi"});
  add_node();
  KubeServer& late = add_node();
  late.kill();
  must(connect_to(leader.address()).perform(create_bulky("missed", 700 * limits::kib)));
  await_trimmed_log();

  late.start();
  EXPECT_THAT(late.process().err(), HasSubstr("copied the store from"));
  EXPECT_EQ(late.get(workloads + "/missed").status, 200);
}

TEST_F(Joining, AFullLogNamesTheMissingFollowerUntilItReturnsOrOneCopyIsAccepted) {
  KubeServer& leader = add_node({"--max-etcd-log", "1Mi"});
  KubeServer& follower = add_node();
  int count = 0;
  const auto write = [&] {
    return connect_to(leader.address())
        .perform(create_bulky("u" + std::to_string(++count), 300 * limits::kib));
  };
  const auto fill_the_log = [&] {
    eventually("the follower has reported", [&] { return in_etcd().nodes.size() == 2; });
    follower.kill();
    eventually("a write is refused for want of the follower", [&] {
      const auto written = write();
      return code_of(written) == Code::Unavailable &&
             written.error().message.find(follower.tcp_address()) != std::string::npos;
    });
  };

  fill_the_log();
  EXPECT_EQ(leader.get(workloads + "/u1").status, 200);
  follower.start();
  eventually("writes resume", [&] { return write().has_value(); });

  fill_the_log();
  leader.stop();
  leader.flags().emplace_back("--accept-one-copy");
  leader.start();
  eventually("writes resume", [&] { return write().has_value(); });
}

}  // namespace
}  // namespace sluice::test
