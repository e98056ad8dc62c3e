// Undoing a wrong delete while the server runs.

#include <nlohmann/json.hpp>

#include "tests/support/command_line.h"

namespace sluice::test {
namespace {

class Undelete : public CommandLine {
 protected:
  Undelete() { ok("create queue q --quota cpu=1"); }

  nlohmann::json json(const std::string& line) const {
    return nlohmann::json::parse(ok(line + " -o json"));
  }
  // The option for all that happens from now on.
  std::string from_now() const {
    return " --since " + std::to_string(std::stoull(json("status")["head"].get<std::string>()) + 1);
  }
  void expect_sound_store() {
    server().stop();
    ok("store verify --data " + server().data());
  }
};

TEST_F(Undelete, UnitsComeBackAsTheyWereAndLaterWorkStays) {
  const std::string bytes = std::string("\0\xff", 2) + std::string(500'000, 'r');
  server().directory().write("bytes", bytes);
  const std::string file = server().directory() / "bytes";
  ok("submit done -q q -r cpu=1 --payload-file " + file);
  ok("finish done --result-file " + file);
  ok("submit broken -q q");
  ok("fail broken -m oops");
  for (const char* name : {"running", "second", "third"}) ok("submit -q q -r cpu=1", {name});
  const auto done = json("get unit done");

  const Exit deleted = server().sluice(words("delete --all"));
  ok("submit later -q q -r cpu=1");
  ok("submit last -q q -r cpu=1");
  server().restart();
  EXPECT_TRUE(has(ok(deleted.err.substr(deleted.err.find("undelete"))), "5 objects undeleted"));

  EXPECT_EQ(phases(),
            "broken=finished done=finished last=pending later=admitted running=pending "
            "second=pending third=pending");
  std::string line;
  for (const auto positions = json("get positions q"); const auto& each : positions["items"]) {
    line += each["name"].get<std::string>() + " ";
  }
  EXPECT_EQ(line, "running second third last ");
  EXPECT_TRUE(server().sluice({"result", "done"}).out == bytes);
  EXPECT_TRUE(has(refused("wait broken --for succeeded"), "oops"));
  const auto back = json("get unit done");
  EXPECT_TRUE(back["spec"] == done["spec"]);
  EXPECT_EQ(back["status"]["conditions"], done["status"]["conditions"]);
  for (const char* field : {"uid", "owner", "creationTimestamp"}) {
    EXPECT_EQ(back["metadata"][field], done["metadata"].at(field));
  }
  EXPECT_TRUE(has(ok("describe done"), "undeleted"));
  expect_sound_store();
}

TEST_F(Undelete, ThePlaceInLineOutlastsAnExport) {
  for (const char* name : {"running", "z", "a"}) ok("submit -q q -r cpu=1", {name});
  ok("delete z");
  ok("undelete z --since 1h");
  server().stop();
  const Exit exported = server().sluice(words("store export --data " + server().data()));
  std::filesystem::remove_all(server().data());
  EXPECT_TRUE(
      server().sluice(words("store import -f - --data " + server().data()), {exported.out}).ok());
  server().start();
  ok("finish running");
  EXPECT_EQ(phases(), "a=pending running=finished z=admitted");
}

TEST_F(Undelete, NamesAndSelectorsNarrowItAndADryRunChangesNothing) {
  for (const char* unit : {"a --label x=1", "b", "c", "d -n team --label x=1"}) {
    ok(std::string("submit -q q ") + unit);
  }
  ok("submit early -q q");
  ok("delete early");
  const std::string since = from_now();
  ok("delete --all -A");
  const std::string listed = ok("undelete --dry-run" + since);
  EXPECT_TRUE(has(listed, "unit team/d undeleted (dry run): deleted at revision "));
  EXPECT_TRUE(has(listed, "4 objects undeleted (dry run)"));
  EXPECT_EQ(phases(), "");

  EXPECT_EQ(ok("undelete -l x=1 -o name" + since), "unit/a\n");
  EXPECT_EQ(ok("undelete b -o name" + since), "unit/b\n");
  EXPECT_EQ(ok("undelete -n team -o name" + since), "unit/d\n");
  EXPECT_EQ(ok("undelete" + since),
            "unit default/c undeleted\n1 object undeleted, 3 skipped (already back)\n");
  const Exit missing = server().sluice(words("undelete early" + since));
  EXPECT_EQ(missing.code, 1);
  EXPECT_TRUE(has(missing.err, "unit default/early was not deleted in that time"));
  EXPECT_TRUE(has(refused("undelete a", 2), "--since is required"));
  EXPECT_TRUE(has(refused("undelete --selector= --since 1h", 2), "is empty"));
}

TEST_F(Undelete, ATakenNameIsLeftAndOfSeveralTheLastComesBack) {
  const auto payload = [&] { return json("get unit a")["spec"]["payload"]; };
  ok("submit b -q q");
  ok("submit a -q q --payload first");
  const auto first = payload();
  ok("delete a b");
  ok("submit a -q q --payload second");
  const auto second = payload();

  const Exit taken = server().sluice(words("undelete --since 1h"));
  EXPECT_EQ(taken.code, 1);
  EXPECT_TRUE(has(taken.err, "the name of unit default/a has been taken"));
  EXPECT_EQ(taken.out, "unit default/b undeleted\n1 object undeleted, 1 refused\n");
  EXPECT_EQ(payload(), second);

  ok("delete a");
  const Exit last = server().sluice(words("undelete a --since 1h"));
  EXPECT_EQ(payload(), second);
  ok("delete a");
  ok("undelete a --since 1h --until " + words(last.err.substr(last.err.find("--until"))).at(1));
  EXPECT_EQ(payload(), first);
  expect_sound_store();
}

TEST_F(Undelete, AUnitBringsWhatItNeedsAndNoMore) {
  ok("create queue gpus --quota cpu=1 --flavor big -n team");
  ok("submit first -q gpus -r cpu=1 -n team");
  ok("submit second -q gpus -n team --after first");
  ok("submit other -q gpus -n team");
  ok("delete second -n team");
  ok("delete namespace/team clusterqueue/gpus flavor/big");
  ok("wait flavor big --for deleted");

  const std::string needed =
      "namespace/team\nresourceflavor/big\nclusterqueue/gpus\nlocalqueue/gpus\nunit/first\n"
      "unit/second\n";
  EXPECT_EQ(ok("undelete second -n team --since 1h -o name --dry-run"), needed);
  EXPECT_EQ(ok("undelete second -n team --since 1h -o name"), needed);
  ok("wait first -n team --for admitted");
  ok("finish first -n team");
  ok("wait second -n team --for admitted");
  expect_sound_store();
}

TEST_F(Undelete, ANamespaceThatIsStillGoingIsSavedAndItsWorkerIsFenced) {
  ok("create queue gpus --quota cpu=1 -n team");
  ok("submit done -q gpus -n team");
  ok("finish done -n team");
  ok("submit held -q gpus -r cpu=1 -n team --claimable");
  const std::string holder =
      " -n team --epoch " + words(ok("claim held -n team --lease 1h")).back();
  server().restart();
  const Exit deleted = server().sluice(words("delete namespace team"));
  ok("wait done -n team --for deleted");

  const std::string out = ok(deleted.err.substr(deleted.err.find("undelete")));
  EXPECT_TRUE(has(out, "namespace team no longer marked for deletion"));
  EXPECT_TRUE(has(out, "unit team/done undeleted"));
  ok("release held" + holder);
  ok("wait held -n team --for admitted");
  EXPECT_TRUE(has(refused("finish held" + holder), "is at epoch"));
}

TEST_F(Undelete, AQueueThatWasGoingBeforeIsNotKept) {
  ok("submit running -q q -r cpu=1");
  ok("submit a -q q -r cpu=1");
  ok("delete clusterqueue q");
  const std::string since = from_now();
  ok("delete a");
  EXPECT_EQ(ok("undelete -o name" + since), "unit/a\n");
  EXPECT_EQ(ok("undelete clusterqueue q --since 1h -o name"), "clusterqueue/q\n");
  ok("finish running");
  EXPECT_EQ(phases(), "a=admitted running=finished");
}

TEST_F(Undelete, AUnitWhoseDependencyIsLostIsReported) {
  ok("submit first -q q");
  ok("submit second -q q --after first");
  const std::string since = from_now();
  ok("delete second first");
  ok("submit first -q q");
  const Exit exit = server().sluice(words("undelete second" + since));
  EXPECT_EQ(exit.code, 1);
  EXPECT_TRUE(has(exit.err, "cannot run, since first is not back"));
  EXPECT_TRUE(has(refused("undelete --since 9 --until 8", 2), "--until is before --since"));
  EXPECT_TRUE(has(refused("undelete --since 9999"), "there is no revision 9999 yet"));
}

TEST_F(Undelete, ANamespaceAndAQueueThatWereMadeAgainServeTheUnits) {
  ok("create queue own -n team --quota cpu=1");
  ok("submit a -q own -n team");
  const std::string since = from_now();
  ok("delete namespace/team");
  ok("wait --for deleted namespace/team");
  server().directory().write("own.yaml",
                             "{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, "
                             "metadata: {name: own, namespace: team}, spec: {clusterQueue: own}}");
  ok("apply -f " + server().directory() / "own.yaml");
  EXPECT_TRUE(has(ok("undelete namespace/team" + since), "1 object undeleted, 2 skipped"));
  ok("wait --for admitted a -n team");
}

TEST_F(Undelete, WhatHasExpiredComesBackOnlyIfAsked) {
  server().flags() = {"--keep-finished", "1ms"};
  server().restart();
  for (const std::string name : {"a", "b"}) {
    ok("submit -q q " + name);
    ok("finish " + name);
    ok("wait --for deleted " + name);
  }
  server().flags() = {"--keep-finished", "1h"};
  server().restart();
  EXPECT_EQ(ok("undelete --since 1h"), "0 objects changed\n");
  EXPECT_EQ(ok("undelete a --since 1h -o name"), "unit/a\n");
  EXPECT_EQ(ok("undelete --expired --since 1h -o name"), "unit/b\n");
}

TEST_F(Undelete, UsageIsNotCountedTwice) {
  ok("submit a -q q -r cpu=1");
  ok("finish a");
  const auto before = json("usage")["totals"];
  ASSERT_FALSE(before.empty());
  ok("delete a");
  ok("undelete --since 1h");
  EXPECT_EQ(json("usage")["totals"], before);
}

TEST_F(Undelete, LargeUnitsTakeSeveralTransactions) {
  server().directory().write("bytes", std::string(1'000'000, 'p'));
  for (int i = 0; i < 18; ++i) {
    ok("submit -q q u" + std::to_string(i) + " --payload-file " + server().directory() / "bytes");
  }
  ok("delete --all");
  EXPECT_TRUE(has(ok("undelete --since 1h"), "18 objects undeleted"));
}

TEST_F(Undelete, APointThatIsNotKeptIsRefusedWithTheOneThatIs) {
  for (const char* name : {"lost", "kept"}) ok("submit -q q", {name});
  ok("delete lost");
  server().stop();
  ok("store compact --keep-history 0 --data " + server().data());
  server().start();
  ok("delete kept");
  refused("undelete --since 1");
  const std::string why = refused("undelete --since 1h");
  EXPECT_EQ(phases(), "");
  EXPECT_EQ(ok("undelete -o name --since " + words(why.substr(why.find("--since"))).at(1)),
            "unit/kept\n");
  EXPECT_FALSE(has(refused("undelete --since 999999"), "backup"));
}

}  // namespace
}  // namespace sluice::test
