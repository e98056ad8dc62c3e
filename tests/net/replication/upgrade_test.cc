#include "tests/net/replication/fixture.h"
#include "tests/support/disk/format_1.h"

namespace sluice::test {
namespace {

class GroupUpgrade : public Group {
 public:
  void set_format_of_group(std::uint64_t format) {
    replication::GroupIdentity identity = in_etcd().identity.value();
    identity.format = format;
    const replication::Options options = etcd_options();
    must(replication::Etcd(options, {})
             .run(replication::Txn().put(options.prefix + "state/charter",
                                         replication::encode(identity))));
  }

  static void restart_from_format_1(KubeServer& node) {
    ASSERT_EQ(node.stop().code, 0);
    must(turn_into_format_1(storage::Directory(node.data())));
    node.start();
    EXPECT_THAT(node.process().err(), HasSubstr("from storage format 1 to 2"));
  }
};

TEST_F(GroupUpgrade, NodesUpgradeOneAtATimeAndTheNextLeaderRaisesTheFormat) {
  KubeServer& first = add_node();
  KubeServer& second = add_node();
  first.create_queue(4);
  client::Client client = connect_to(first.address());
  must(client.transact({{create_bulky("done", 5000), {unit_key("done"), op::Finish{}}}}));
  set_format_of_group(1);

  restart_from_format_1(second);
  must(client.perform(create_bulky("meanwhile", 5000)));
  EXPECT_EQ(in_etcd().identity->format, 1U);
  restart_from_format_1(first);
  await_lead_of(second);
  EXPECT_EQ(in_etcd().identity->format, 2U);

  for (const KubeServer& node : nodes) {
    client::Client reader = connect_to(node.address());
    for (const char* name : {"done", "meanwhile"}) {
      EXPECT_TRUE(must(reader.get(unit_key(name)))->spec_as<UnitSpec>().payload == noise(5000));
    }
  }
}

// A follower must read the earlier version back before it can apply the change.
TEST_F(GroupUpgrade, AFollowerAppliesChangesToUnitsThatItHasOnDiskOnly) {
  KubeServer& leader = add_node();
  KubeServer& follower = add_node();
  leader.create_queue(4);
  client::Client client = connect_to(leader.address());
  for (const char* name : {"retried", "deleted"}) {
    must(client.transact(
        {{create_bulky(name, 5000), {unit_key(name), op::Finish{.reason = "Failed"}}}}));
  }
  ASSERT_EQ(follower.get(workloads + "/deleted").status, 200);
  follower.restart();

  must(
      client.transact({{{unit_key("retried"), op::Retry{}}, {unit_key("deleted"), op::Delete{}}}}));
  leader.stop();
  await_lead_of(follower);
  const ObjectPtr retried = must(connect_to(follower.address()).get(unit_key("retried")));
  EXPECT_EQ(phase_of(*retried), Phase::Admitted);
  EXPECT_TRUE(retried->spec_as<UnitSpec>().payload == noise(5000));
  EXPECT_EQ(follower.get(workloads + "/deleted").status, 404);
}

}  // namespace
}  // namespace sluice::test
