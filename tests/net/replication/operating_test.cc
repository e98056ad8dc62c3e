#include "tests/net/replication/fixture.h"

namespace sluice::test {
namespace {

using Operating = Group;
using testing::Not;

std::string queue_of_cohort(const std::string& cohort) {
  return "{apiVersion: kueue.x-k8s.io/v1beta2, kind: ClusterQueue, metadata: {name: q}, spec: "
         "{stopPolicy: None, cohortName: " +
         cohort + "}}";
}

TEST_F(Operating, OnlyTheLeaderAppliesAndLogsAndANewOneUndoesNoSuspension) {
  const TemporaryDirectory files;
  KubeServer& first = add_node({"--apply", files.write("1/q.yaml", queue_of_cohort("a"))});
  KubeServer& second = add_node({"--apply", files.write("2/q.yaml", queue_of_cohort("a"))});
  const std::string queue = kueue + "/clusterqueues/q";
  first.await(queue, "spec.cohortName", "a");
  files.write("2/q.yaml", queue_of_cohort("b"));
  second.process().await_err("for when this node leads");
  EXPECT_EQ(second.get(queue)["spec.cohortName"], "a");
  files.write("1/q.yaml", queue_of_cohort("c"));
  second.await(queue, "spec.cohortName", "c");

  EXPECT_TRUE(second.sluice({"suspend", "clusterqueue", "q"}).ok());
  EXPECT_THAT(first.process().await_err("old=None new=Hold"), HasSubstr("by=uid:"));
  first.stop();
  second.process().await_err("old=c new=b by=serve");
  EXPECT_EQ(second.get(queue)["spec.stopPolicy"], "Hold");
  EXPECT_THAT(second.process().err(), Not(HasSubstr("stopPolicy")));
}

TEST_F(Operating, NodesShareADirectoryOfBackupsOrEachHasItsOwn) {
  const TemporaryDirectory backups;
  add_node({"--backup-to", backups / "shared"}).process().await_err("backed up");
  add_node({"--backup-to", backups / "own"}).process().await_err("backed up");
  KubeServer& third = add_node({"--backup-to", backups / "shared"});
  std::string metrics;
  eventually("it has looked", [&] {
    metrics = third.get("/metrics").message.body;
    return metrics.find("\nsluice_backup_age_seconds ") != std::string::npos;
  });
  EXPECT_THAT(metrics, Not(HasSubstr("sluice_backup_age_seconds +Inf")));
  EXPECT_THAT(third.stop().err, Not(HasSubstr("directory=")));
}

}  // namespace
}  // namespace sluice::test
