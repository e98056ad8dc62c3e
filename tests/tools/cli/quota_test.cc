// What a user sees of the rule that a unit is charged until it is released.

#include <filesystem>

#include "tests/support/command_line.h"

namespace sluice::test {
namespace {

class Quota : public CommandLine {
 protected:
  Quota() { ok("create queue q --quota cpu=4"); }
};

TEST_F(Quota, SuspendingAndResumingAdmitsNobodyElse) {
  ok("submit a -q q -r cpu=4");
  ok("submit b -q q -r cpu=4");
  EXPECT_TRUE(has(server().sluice(words("suspend a")).err, "sluice release a"));
  ok("resume a");
  EXPECT_EQ(phases(), "a=evicting b=pending");
  EXPECT_EQ(server().sluice(words("suspend a --release")).err, "");
  EXPECT_EQ(phases(), "a=inactive b=admitted");
}

TEST_F(Quota, AWorkerWaitsWhileItsQueueIsHeld) {
  for (const std::string queue : {"queue/q", "clusterqueue/q"}) {
    ok("submit a -q q -r cpu=1 --claimable");
    ok("suspend " + queue);
    Process worker(server().command(words("claim -q q --lease 1h")));
    EXPECT_TRUE(has(refused("claim -q q --timeout 200ms"), "timed out"));
    ok("resume " + queue);
    EXPECT_TRUE(has(worker.wait().out, "unit default/a claimed"));
    ok("finish a --force");
    EXPECT_TRUE(has(ok("get unit a -o yaml"), "Stopped by force by uid:"));
    ok("delete a");
  }
}

// Release 0.1.0 wrote this store. In `q`, of 4 CPU, it gave the quota of the suspended `a` to `b`,
// and `c` waits. The cluster queue of the suspended `orphan` has been deleted.
TEST(QuotaAfterAnUpgrade, AUnitThatWasSuspendedUnchargedIsChargedUntilItsRelease) {
  Server server(Server::Unstarted{}, {});
  std::filesystem::copy(source_path("tests/releases/0.1.0/suspended"), server.data(),
                        std::filesystem::copy_options::recursive);
  const auto output = [&](const std::string& line) {
    const Exit exit = server.sluice(words(line));
    EXPECT_TRUE(exit.ok()) << line << '\n' << exit;
    return exit.out;
  };
  const auto verify = [&] {
    const Exit exit = run(sluice_command({"store", "verify", "--data", server.data()}));
    EXPECT_TRUE(exit.ok()) << exit;
  };
  verify();
  server.start();
  EXPECT_EQ(output("get units --phase evicting -o name"), "unit/a\nunit/orphan\n");
  output("resume a");
  output("finish b");
  EXPECT_EQ(output("get units --phase admitted -o name"), "");
  output("release a orphan");
  output("finish a");
  EXPECT_EQ(output("get units --phase admitted -o name"), "unit/c\n");
  output("suspend c");
  ASSERT_TRUE(server.stop().ok());
  verify();
}

}  // namespace
}  // namespace sluice::test
