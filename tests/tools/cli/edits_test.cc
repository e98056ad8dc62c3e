// `set`, and what `history` shows of an edit.

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "tests/support/command_line.h"
#include "tests/support/connected.h"

namespace sluice::test {
namespace {

class Edits : public CommandLine {
 protected:
  Edits() {
    ok("create queue q --quota cpu=1,memory=1Gi");
    for (const char* name : {"a", "b", "c"}) ok("submit -q q -r cpu=1", {name});
  }

  const std::string me = "uid:" + std::to_string(getuid());
  const std::string cpu_quota =
      "spec.resourceGroups[0].flavors[default-flavor].resources[cpu].nominalQuota";
};

TEST_F(Edits, APriorityMovesAUnitInLine) {
  EXPECT_EQ(ok("set c --priority 5 --dry-run"),
            "unit default/c updated (dry run): spec.priority: none -> 5\n");
  ok("set c --priority 5");
  EXPECT_EQ(ok("set c --priority 5"), "unit default/c unchanged\n");
  ok("finish a");
  EXPECT_EQ(phases(), "a=finished b=pending c=admitted");
  EXPECT_TRUE(has(refused("set b nobody --priority 1"), "not found"));
  EXPECT_TRUE(has(ok("describe b"), "Priority: 0"));
}

TEST_F(Edits, AQuotaChangesOnlyWhatIsNamed) {
  EXPECT_EQ(ok("set queue q --quota cpu=2"),
            "cluster queue q updated: " + cpu_quota + ": 1 -> 2\n");
  EXPECT_EQ(phases(), "a=admitted b=admitted c=pending");
  ok("set queue q --quota gpu=1 --dry-run");
  ok("set clusterqueue q --quota cpu=1,nvidia.com/gpu=1");
  EXPECT_EQ(phases(), "a=admitted b=admitted c=pending");
  EXPECT_TRUE(has(ok("submit d -q q -r memory=1Gi,nvidia.com/gpu=1"), "created: admitted"));
  EXPECT_TRUE(has(refused("set queue q --quota cpus=9"), "did you mean \"cpu\""));
  EXPECT_TRUE(has(refused("set queue q --quota gpu=9"), "did you mean \"nvidia.com/gpu\""));
}

TEST_F(Edits, AnAnnotationTurnsARuleOnAndItsRemovalOff) {
  EXPECT_TRUE(has(ok("set queue q --quota cpu=3 --annotation sluice/owner-cap=cpu=2,memory=1Gi"),
                  "none -> cpu=2,memory=1Gi"));
  ok("set queue q --annotation sluice/backfill=arrival");
  EXPECT_EQ(phases(), "a=admitted b=admitted c=pending");
  EXPECT_TRUE(has(refused("set queue q --annotation sluice/owner-cap=many"), "must be amounts"));
  EXPECT_TRUE(has(refused("set queue q --annotation sluice/owner-cap", 2), "of the form"));
  EXPECT_EQ(ok("set queue q --remove-annotation other"), "cluster queue q unchanged\n");
  ok("set queue q --remove-annotation sluice/owner-cap");
  EXPECT_EQ(phases(), "a=admitted b=admitted c=admitted");
  EXPECT_TRUE(has(ok("get cq q -o yaml"), "sluice/backfill: arrival"));
}

TEST_F(Edits, OfSeveralFlavorsOneMustBeNamed) {
  client::Client client = connect_to(server().address());
  must(client.perform(create(cluster_queue("two").quota("x", "cpu", "1").quota("y", "cpu", "2"))));
  must(client.perform(create(cohort("all").cpu(1))));
  EXPECT_TRUE(has(refused("set cq two --quota cpu=3"), "is meant: x, y"));
  EXPECT_TRUE(has(refused("set cq two --quota memory=1Gi --flavor x"), "sluice apply"));
  EXPECT_TRUE(
      has(ok("set cq two --quota cpu=3 --flavor y"), "[y].resources[cpu].nominalQuota: 2 -> 3"));
  EXPECT_TRUE(has(ok("set cohort all --quota cpu=3"), "1 -> 3"));
  for (const char* misuse : {"set a", "set a --quota cpu=1", "set queue q --priority 1",
                             "set a --priority 1 --flavor x"}) {
    refused(misuse, 2);
  }
}

TEST_F(Edits, HistoryShowsOldAndNewAndCreditsTheEngineWithItsOwnSteps) {
  ok("set b --priority 1");
  ok("set b --priority 2");
  ok("condition b --set Seen -m", {"\x1b[31m"});
  ok("finish a");
  const std::string shown = ok("history b");
  EXPECT_TRUE(has(shown, me + " created pending"));
  EXPECT_TRUE(has(shown, "(engine) waiting pending WaitingForQuota"));
  EXPECT_TRUE(has(shown, me + " updated pending spec.priority: 1 -> 2\n"));
  EXPECT_TRUE(has(shown, "status.conditions[Seen].status: none -> True"));
  EXPECT_FALSE(has(shown, "\x1b"));
  EXPECT_TRUE(has(shown, "(engine) admitted admitted"));
  EXPECT_TRUE(has(ok("history b --limit 3"), "spec.priority: 1 -> 2"));
  EXPECT_TRUE(has(ok("history a"), me + " finished"));
  EXPECT_FALSE(nlohmann::json::parse(ok("history b --limit 1 -o json")).contains("principal"));

  ok("evict b");
  EXPECT_TRUE(has(ok("history b"), me + " evicted"));
  ok("suspend clusterqueue q --drain");
  ok("set queue q --quota cpu=2");
  ok("resume clusterqueue q");
  ok("suspend c");
  EXPECT_TRUE(has(ok("history c"), me + " deactivated admitted spec.active: true -> false"));
  EXPECT_TRUE(has(ok("history c"), "(engine) evicted"));
}

TEST_F(Edits, ATableLeavesOutCountersUnlessAsked) {
  ok("set queue q --quota cpu=2");
  eventually("the counters are stored", [&] {
    return has(ok("history cq q --counters --limit 1 -o wide"), "status.admittedWorkloads");
  });
  const std::string edit = me + " updated - " + cpu_quota + ": 1 -> 2\n";
  EXPECT_FALSE(has(ok("history cq q"), "counters"));
  EXPECT_TRUE(has(ok("history cq q --limit 1"), edit));
  const std::string records = ok("history cq q -o json");
  EXPECT_TRUE(has(records, R"("cause":"counters")"));
  EXPECT_TRUE(has(records, R"("changes":[{"path":")" + cpu_quota + R"(","old":"1","new":"2"}])"));

  server().stop();
  EXPECT_TRUE(has(ok("store history cq q --limit 1 --data " + server().data()), edit));
  EXPECT_TRUE(has(ok("store dump --journal --name b --data " + server().data()),
                  "(engine) unit default/b admitted"));
}

}  // namespace
}  // namespace sluice::test
