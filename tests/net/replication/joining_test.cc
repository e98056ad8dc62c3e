#include <filesystem>

#include "tests/net/replication/fixture.h"
#include "tests/support/files.h"

namespace sluice::test {
namespace {

using Joining = Group;

Exit refusal_of(Server& server) {
  server.launch();
  return server.process().wait();
}

Exit leave(const Server& node) {
  return run(sluice_command({"store", "leave", "--data", node.data()}));
}

TEST_F(Joining, AStoreSeedsAGroupAndANodeIsServedAloneOnceItHasLeft) {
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
  const auto files = files_in(second.data());
  const Exit alone_too_soon = refusal_of(second);
  EXPECT_EQ(alone_too_soon.code, 1);
  EXPECT_THAT(alone_too_soon.err, HasSubstr("`sluice store leave --data " + second.data() + "`"));
  EXPECT_TRUE(files_in(second.data()) == files);

  const Exit left = leave(second);
  ASSERT_TRUE(left.ok()) << left;
  EXPECT_THAT(left.err, HasSubstr("stop the other nodes"));
  EXPECT_THAT(leave(second).err, HasSubstr("is in no group"));
  second.start();
  EXPECT_NE(status_of(second).store_id, store);
  client::Client alone = connect_to(second.address());
  must(alone.perform({unit_key("before"), op::Finish{}}));
  EXPECT_EQ(phase_of(*must(alone.get(unit_key("after")))), Phase::Admitted);
}

TEST_F(Joining, ARunningNodeCannotLeaveAndOneThatHasLeftCannotReturn) {
  add_node();
  KubeServer& node = add_node();
  EXPECT_THAT(leave(node).err, HasSubstr("is in use"));
  node.stop();
  ASSERT_TRUE(leave(node).ok());
  EXPECT_THAT(refusal_of(node).err, HasSubstr("this directory holds store"));
}

TEST_F(Joining, ACopyOfARunningNodesDirectoryGivesWayAndAMovedNodeStays) {
  KubeServer& original = add_node();
  eventually("it has reported", [&] { return in_etcd().nodes.size() == 1; });
  original.stop();
  Server copy(Server::Unstarted{}, node_flags());
  std::filesystem::copy(original.data(), copy.data(), std::filesystem::copy_options::recursive);
  original.start();

  const Exit exit = refusal_of(copy);
  EXPECT_EQ(exit.code, 1);
  EXPECT_THAT(exit.err, HasSubstr(original.tcp_address() + " runs on a copy of this directory"));
  must(connect_to(original.address()).perform(create(unit("a"))));

  original.stop();
  copy.start();
  for (int reports = 0; reports < 3; ++reports) {
    const std::int64_t last = in_etcd().nodes.at(0).written_at;
    eventually("it reports", [&] { return in_etcd().nodes.at(0).written_at > last; });
  }
  must(connect_to(copy.address()).get(unit_key("a")));
}

TEST_F(Joining, AWrongPrefixIsRefusedByANodeAndAmongAnotherGroupsKeys) {
  KubeServer& node = add_node();
  EXPECT_THAT(node.process().err(), HasSubstr("founded a new group"));
  Server nested(Server::Unstarted{}, node_flags({"--etcd-prefix", "/sluice/nodes/east"}));
  EXPECT_THAT(refusal_of(nested).err, HasSubstr("among the keys of the group under /sluice/"));
  must(connect_to(node.address()).perform(create(unit("a"))));

  node.stop();
  node.flags() = node_flags({"--etcd-prefix", "/sluce"});
  EXPECT_THAT(refusal_of(node).err, HasSubstr("etcd has none under /sluce/"));
}

TEST_F(Joining, NoGroupIsFoundedInTheEtcdOfAKubernetesCluster) {
  const replication::Options options = etcd_options();
  must(replication::Etcd(options, {})
           .run(replication::Txn().put("/registry/namespaces/default", "k8s")));
  Server node(Server::Unstarted{}, node_flags());
  EXPECT_THAT(refusal_of(node).err, HasSubstr("holds a Kubernetes cluster"));
  EXPECT_FALSE(in_etcd().identity);
}

TEST_F(Joining, ADamagedNodeIsToldToCopyTheStoreAgain) {
  KubeServer& node = add_node();
  node.stop();
  std::filesystem::remove(node.data() + "/db/CURRENT");
  EXPECT_THAT(refusal_of(node).err, HasSubstr("empty it and start the node again"));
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
