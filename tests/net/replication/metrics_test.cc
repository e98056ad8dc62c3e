#include "tests/net/replication/fixture.h"

namespace sluice::test {
namespace {

using GroupMetrics = Group;

TEST_F(GroupMetrics, EachAdmissionCountsOnceAmongTheLeaders) {
  KubeServer& first = add_node();
  KubeServer& second = add_node();
  const auto admissions = [](const std::string& role, int count) {
    return HasSubstr(
        R"(kueue_admitted_workloads_total{cluster_queue="q",priority_class="",replica_role=")" +
        role + "\"} " + std::to_string(count) + "\n");
  };
  const auto metrics_of = [](const KubeServer& node) { return node.get("/metrics").message.body; };
  const auto admit = [&](std::string_view name) {
    client::Client client = connect_to(second.address());
    must(client.perform(create(unit(name).cpu(1))));
    must(client.call(api::Wait{unit_key(name), Phase::Admitted, wait_limit}));
  };
  first.create_queue(4);
  admit("a");
  admit("b");
  EXPECT_THAT(metrics_of(first), admissions("leader", 2));
  EXPECT_THAT(metrics_of(second), HasSubstr(R"({cluster_queue="q",replica_role="follower"})"));
  EXPECT_THAT(metrics_of(second), testing::Not(HasSubstr(R"(replica_role="leader")")));

  first.stop();
  await_lead_of(second);
  admit("c");
  EXPECT_THAT(metrics_of(second), admissions("leader", 1));
}

}  // namespace
}  // namespace sluice::test
