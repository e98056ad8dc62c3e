#include <gmock/gmock.h>

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "net/client/held_claim.h"
#include "tests/support/connected.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;
using client::HeldClaim;

class Claims : public Connected {
 public:
  static api::ClaimNext next_unit(Duration lease) {
    return {local_queue_key("q"), {"worker", lease}, wait_limit};
  }
  api::OperationReceipt claim(Duration lease) {
    return must(worker.call(next_unit(lease))).results.at(0);
  }

  // Whether the holder is told to stop within that time.
  static bool is_stopped(const HeldClaim& held, Duration within = wait_limit) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, held.stop_token(), within, [] { return false; });
    return held.stop_token().stop_requested();
  }

  std::vector<Cause> causes(std::string_view unit) {
    std::vector<Cause> all;
    const api::HistoryPage history = must(admin.call(api::History{unit_key(unit)}));
    for (const api::HistoryEntry& entry : history.entries) all.push_back(entry.change.cause);
    return all;
  }

  client::Client worker = connect_to(server.address());
};

TEST_F(Claims, EachUnitGoesToOneOfTheWorkersThatWait) {
  constexpr int workers = 8;
  constexpr int each = 10;
  std::mutex mutex;
  std::set<Key> done;
  {
    std::vector<std::jthread> threads(workers);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        client::Client client = connect_to(server.address());
        for (int i = 0; i < each; ++i) {
          HeldClaim held = must(HeldClaim::take(client, next_unit(1h)));
          must(held.finish());
          const std::lock_guard lock(mutex);
          done.insert(held.unit().key());
        }
      });
    }
    for (int i = 0; i < workers * each; ++i) submit(unit(std::to_string(i)).cpu(1).claimable());
  }
  EXPECT_EQ(done.size(), workers * each);
  EXPECT_EQ(code_of(worker.call(api::ClaimNext{local_queue_key("q"), {"w", 1h}, 0s})),
            Code::Timeout);
}

TEST_F(Claims, AHolderFailsAnAttemptAndTheNextLeavesAResult) {
  submit(unit("a").claimable({.backoff = 0s}));
  must(must(HeldClaim::take(worker, next_unit(1h))).fail({"no disk"}));
  must(must(HeldClaim::take(worker, next_unit(1h))).finish({.result = "done"}));
  const UnitProgress progress = progress_of(stored("a")->status_as<UnitStatus>());
  EXPECT_EQ(progress.errors.back().message, "no disk");
  EXPECT_EQ(progress.result, "done");
}

TEST_F(Claims, ANamedUnitHasOneHolderUntilItIsGivenBack) {
  submit(unit("first").claimable());
  submit(unit("a").claimable());
  const api::ClaimNext named{unit_key("a"), {"worker", 1h}, 0s};
  {
    const HeldClaim held = must(HeldClaim::take(worker, named));
    EXPECT_EQ(held.unit().key(), unit_key("a"));
    EXPECT_FALSE(admin.call(named));
  }
  EXPECT_TRUE(admin.call(named));
}

TEST_F(Claims, FinishAndReleaseNeedTheEpochOrForce) {
  submit(unit("a").claimable());
  const Revision epoch = claim(1h).epoch;
  EXPECT_FALSE(admin.perform({unit_key("a"), op::Finish{}}));
  EXPECT_FALSE(admin.perform({unit_key("a"), op::Release{}}));
  perform("a", op::Release{.force = true});
  EXPECT_GT(claim(1h).epoch, epoch);
  perform("a", op::Finish{.force = true});
}

TEST_F(Claims, AnExpiredLeaseRequeuesTheUnitFencesItsHolderAndAtLastFailsIt) {
  submit(unit("a").cpu(4).claimable({.max_attempts = 3, .backoff = 1ms}));
  const Revision lapsed = claim(20ms).epoch;
  const Revision held = claim(1h).epoch;
  EXPECT_EQ(code_of(worker.perform({unit_key("a"), op::Finish{}, {.epoch = lapsed}})),
            Code::Conflict);
  EXPECT_EQ(code_of(worker.call(api::Renew{unit_key("a"), lapsed})), Code::Conflict);
  must(worker.perform({unit_key("a"), op::Release{}, {.epoch = held}}));

  claim(20ms);
  claim(20ms);
  const ObjectPtr failed = await("a", Phase::Finished);
  EXPECT_NE(find_true(conditions_of(*failed), condition::finished)->reason, "Succeeded");
  submit(unit("b").cpu(4));
  EXPECT_EQ(phase("b"), Phase::Admitted);
}

TEST_F(Claims, RenewalsOutlastTheLeaseAndARestartAndWriteNothing) {
  submit(unit("a").claimable());
  HeldClaim held = must(HeldClaim::take(worker, next_unit(2s)));
  EXPECT_FALSE(is_stopped(held, 3s));
  server.kill();
  EXPECT_FALSE(is_stopped(held, 3s));
  server.start();
  must(held.finish());
  EXPECT_THAT(causes("a"), testing::ElementsAre(Cause::Created, Cause::Admitted, Cause::Claimed,
                                                Cause::Finished));
}

TEST_F(Claims, AHolderHearsOfItsEvictionAndKeepsTheQuotaUntilItLetsGo) {
  submit(unit("low").cpu(4).claimable());
  HeldClaim held = must(HeldClaim::take(worker, next_unit(1h)));
  submit(unit("high").cpu(4).priority(9));
  EXPECT_TRUE(is_stopped(held));
  EXPECT_EQ(phase("high"), Phase::Pending);
  must(held.release());
  EXPECT_EQ(phase("high"), Phase::Admitted);
}

TEST_F(Claims, AHolderOnTheUnixSocketWorksOnThroughAStallOfTheServer) {
  submit(unit("a").claimable());
  HeldClaim held = must(HeldClaim::take(worker, next_unit(2s)));
  server.process().signal(SIGSTOP);
  EXPECT_FALSE(is_stopped(held, 3s));
  server.process().signal(SIGCONT);
  EXPECT_FALSE(is_stopped(held, 1500ms));
  must(held.finish());
}

TEST_F(Claims, AHolderThatDoesNotRenewLosesItsClaimThoughItsConnectionIsOpen) {
  submit(unit("a").claimable({.max_attempts = 1}));
  must(worker.call(api::Renew{unit_key("a"), claim(1s).epoch}));
  EXPECT_FALSE(await("a", Phase::Finished)->status_as<UnitStatus>().claim);
}

TEST_F(Claims, AHolderOnTcpStopsByItselfWhenTheServerFallsSilent) {
  server.flags() = {"--listen", "127.0.0.1:0"};
  server.restart();
  client::Client remote = connect_to(server.tcp_address());
  submit(unit("a").claimable());
  const HeldClaim held = must(HeldClaim::take(remote, next_unit(2s)));
  server.process().signal(SIGSTOP);
  EXPECT_TRUE(is_stopped(held));
  server.process().signal(SIGCONT);
}

TEST_F(Claims, ASocketThatListensAgainAndStaysSilentDoesNotExtendTheLease) {
  submit(unit("a").claimable());
  const HeldClaim held = must(HeldClaim::take(worker, next_unit(2s)));
  server.kill();
  poll_until(admin, [&] { return admin.absent_at().has_value(); });
  server.start();
  server.process().signal(SIGSTOP);
  EXPECT_TRUE(is_stopped(held, wait_limit / 3));
  server.process().signal(SIGCONT);
}

TEST_F(Claims, AnUnclaimedVictimIsReleasedInTheSameTransaction) {
  submit(unit("low").cpu(4).claimable());
  const Revision after = must(admin.transact({{create(unit("high").cpu(4).priority(9))}})).revision;
  EXPECT_EQ(phase_of(*must(admin.get(unit_key("low"), after))), Phase::Pending);
  EXPECT_EQ(phase_of(*must(admin.get(unit_key("high"), after))), Phase::Admitted);
}

TEST_F(Claims, AUnitSubmittedClaimedFailsIfItsLeaseEndsWhileItWaits) {
  must(admin.perform({unit_key("a"), op::Create{unit("a").cpu(9), false, Claim{"shell", 20ms}}}));
  const ObjectPtr failed = await("a", Phase::Finished);
  EXPECT_NE(find_true(conditions_of(*failed), condition::finished)->reason, "Succeeded");
  EXPECT_THAT(causes("a"), testing::Not(testing::Contains(Cause::Admitted)));
}

}  // namespace
}  // namespace sluice::test
