#include <csignal>

#include "tests/net/replication/fixture.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

class Holders : public Group {
 public:
  Holders() { leader.create_queue(4); }

  KubeServer& leader = add_node();
};

TEST_F(Holders, NoClaimIsAttachedToAConnection) {
  client::Client worker = connect_to(leader.address());
  const api::OperationReceipt claimed =
      must(worker.perform({unit_key("a"), op::Create{unit("a"), false, Claim{"shell", 2s}}}));
  must(worker.call(api::Renew{claimed.key, claimed.epoch, /*attach=*/true}));
  EXPECT_TRUE(worker.call(api::Wait{claimed.key, Phase::Finished, wait_limit}));
}

TEST_F(Holders, ACommandStopsWhenTheNodeOnItsUnixSocketStalls) {
  KubeServer& follower = add_node();
  Process job(follower.command({"run", "--name", "a", "-q", "q", "--lease", "4s", "--", "sh", "-c",
                                "trap 'echo saving; exit' TERM; sleep 600 & echo started; wait"}));
  job.await_out("started");
  follower.process().signal(SIGSTOP);
  must(connect_to(leader.address()).call(api::Wait{unit_key("a"), Phase::Finished, wait_limit}));
  EXPECT_THAT(job.out(), HasSubstr("saving"));
  EXPECT_EQ(job.wait().code, 75);
}

}  // namespace
}  // namespace sluice::test
