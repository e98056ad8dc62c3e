#include "tests/net/replication/fixture.h"
#include "tests/support/clean_stop.h"
#include "tests/support/footprint.h"
#include "tests/support/shortage.h"

namespace sluice::test {
namespace {

class NodeDisks : public Group {
 public:
  // The client has the leader's address first, so it must learn there or elsewhere what happened.
  void write_once(std::string_view name) const {
    client::Client client = connect_to(nodes[0].tcp_address() + "," + nodes[1].tcp_address());
    const api::Receipt receipt = must(client.transact({{create(unit(name))}}));
    EXPECT_EQ(receipt.results.at(0).effect, Effect::Created);
  }

  void expect_all_to_follow_with(const std::vector<std::string>& names) {
    const Revision head = in_etcd().head.revision;
    for (KubeServer& node : nodes) {
      eventually("it is ready and has caught up", [&] {
        const api::ServerStatus status = status_of(node);
        return status.state == api::ServerState::Ready && status.head == head;
      });
    }
    for (KubeServer& node : nodes) {
      stop_and_verify(node);
      const std::string stored = node.sluice({"store", "export", "--data", node.data()}).out;
      for (const std::string& name : names) EXPECT_THAT(stored, HasSubstr('"' + name + '"'));
    }
  }
};

TEST_F(NodeDisks, ALeaderWhoseWriteFailsResignsAndFollowsOnceItHasRecovered) {
  KubeServer& first = add_node();
  const KubeServer& second = add_node();
  const rlim_t before = limit_resource(first, RLIMIT_FSIZE, 1);
  write_once("torn");
  await_lead_of(second);
  await_unready(first);
  write_once("meanwhile");

  limit_resource(first, RLIMIT_FSIZE, before);
  expect_all_to_follow_with({"torn", "meanwhile"});
}

TEST_F(NodeDisks, AFollowerWhoseWriteFailsIsUnreadyWhileTheLeaderGoesOn) {
  add_node();
  KubeServer& follower = add_node();
  const rlim_t before = limit_resource(follower, RLIMIT_FSIZE, 1);
  write_once("torn");
  await_unready(follower);
  write_once("meanwhile");

  limit_resource(follower, RLIMIT_FSIZE, before);
  expect_all_to_follow_with({"torn", "meanwhile"});
}

// Both at once, since each takes ten seconds to notice.
TEST_F(NodeDisks, WhileTheDisksOfTheLeaderAndAFollowerHangTheThirdNodeTakesOver) {
  if (sanitized) GTEST_SKIP() << "it needs a preloaded library";
  const StallingDisk disk;
  const KubeServer& first = nodes.emplace_back(node_flags(), disk.launcher());
  const KubeServer& healthy = add_node();
  const KubeServer& follower = nodes.emplace_back(node_flags(), disk.launcher());
  disk.stall();
  write_once("stuck");
  await_lead_of(healthy);
  await_unready(first);
  await_unready(follower);
  write_once("meanwhile");

  disk.resume();
  expect_all_to_follow_with({"stuck", "meanwhile"});
}

}  // namespace
}  // namespace sluice::test
