#include <array>
#include <csignal>

#include "net/replication/peer_hello.h"
#include "tests/net/replication/fixture.h"
#include "tests/support/peer.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

class Following : public Group {
 public:
  Following() { leader.create_queue(4); }

  KubeServer& leader = add_node();
  KubeServer& follower = add_node();
};

TEST_F(Following, AnyNodeServesBothApisAndShowsWhatAnotherHasAnswered) {
  EXPECT_THAT(leader.process().err(), HasSubstr("must be dedicated to sluice"));
  EXPECT_EQ(status_of(follower).role, api::ServerRole::Follower);
  EXPECT_EQ(status_of(follower).leader, leader.tcp_address());
  EXPECT_EQ(status_of(follower).store_id, status_of(leader).store_id);
  EXPECT_EQ(follower.get("/readyz").status, 200);
  EXPECT_THAT(follower.get("/metrics").message.body, HasSubstr("sluice_leader 0"));

  KubeWatch watch = follower.watch(workloads + "?watch=true");
  client::Client native = connect_to(follower.address());
  for (int round = 0; round < 30; ++round) {
    const std::string name = "u" + std::to_string(round);
    KubeServer& writer = round % 2 == 0 ? leader : follower;
    ASSERT_EQ(writer.post(workloads, workload("name: " + name)).status, 201);
    EXPECT_EQ(follower.get(workloads + "/" + name).status, 200);
    EXPECT_EQ(code_of(native.get(unit_key(name))), std::nullopt);
  }
  EXPECT_EQ(watch.next_line(), "ADDED u0");

  must(native.perform({unit_key("u0"), op::Finish{}}));
  EXPECT_EQ(follower.get(workloads + "/u4")["status.conditions.Admitted.status"], "True");
  EXPECT_THAT(follower.sluice({"explain", "u5"}).out, HasSubstr("cpu"));
}

TEST_F(Following, ADeletionIsUndoneThroughAnyNodeAndUnderAnotherLeader) {
  client::Client native = connect_to(follower.address());
  for (const char* name : {"done", "running", "z", "a"})
    must(native.perform(create(unit(name).cpu(4))));
  must(native.perform({unit_key("done"), op::Finish{.result = "42"}}));
  must(native.transact({{{unit_key("done"), op::Delete{}}, {unit_key("z"), op::Delete{}}}}));
  EXPECT_TRUE(follower.sluice({"undelete", "--since", "1h", "z"}).ok());

  leader.stop();
  await_lead_of(follower);
  EXPECT_EQ(follower.sluice({"undelete", "--since", "1h", "-o", "name"}).out, "unit/done\n");
  EXPECT_EQ(follower.sluice({"result", "done"}).out, "42");
  EXPECT_TRUE(follower.sluice({"finish", "running"}).ok());
  EXPECT_EQ(follower.sluice({"get", "--phase", "admitted", "-o", "name"}).out, "unit/z\n");
}

TEST_F(Following, KubectlWorksAgainstAFollower) {
  if (!is_installed("kubectl")) GTEST_SKIP() << "kubectl is not on PATH";
  const Arguments kubectl{"kubectl", "--kubeconfig", follower.kubeconfig(), "--cache-dir",
                          follower.directory() / "cache"};
  const auto with = [&](const Arguments& more, const std::string& input = {}) {
    Arguments words = kubectl;
    words.insert(words.end(), more.begin(), more.end());
    return run(words, {.input = input});
  };
  // Debian's kubectl takes whatever starts with a brace for JSON.
  for (const Exit& exit : {with({"apply", "-f", "-"}, "---\n" + workload("name: a")),
                           with({"wait", "--for=condition=Admitted", "workload/a"}),
                           with({"delete", "workload", "a"})}) {
    EXPECT_TRUE(exit.ok()) << exit;
  }
  EXPECT_EQ(leader.get(workloads + "/a").status, 404);
}

TEST_F(Following, ACommitAboveEtcdsLimitArrivesWhole) {
  Transaction large;
  for (const char* name : {"a", "b", "c"}) {
    large.operations.push_back(create_bulky(name, limits::mib + large.operations.size()));
  }
  must(connect_to(follower.address()).transact(large));
  const ObjectPtr written = must(connect_to(leader.address()).get(unit_key("c")));

  ASSERT_TRUE(leader.stop().ok());
  await_lead_of(follower);
  EXPECT_TRUE(*must(connect_to(follower.address()).get(unit_key("c"))) == *written);
}

TEST_F(Following, ALeaderThatWasPausedShowsNothingStale) {
  client::Client old = connect_to(leader.address());
  leader.process().signal(SIGSTOP);
  await_lead_of(follower);
  must(connect_to(follower.address()).perform(create(unit("since"))));

  // It is in the socket when the old leader wakes.
  std::optional<Result<ObjectPtr>> seen;
  old.send(api::Get{unit_key("since")}, [&](const Result<ObjectPtr>& answer) { seen = answer; });
  old.poll(0ms);
  leader.process().signal(SIGCONT);
  poll_until(old, [&] { return seen.has_value(); });
  EXPECT_EQ(code_of(*seen), std::nullopt);
  EXPECT_EQ(status_of(leader).role, api::ServerRole::Follower);
}

TEST_F(Following, AClaimAndAWatchOutliveTheirLeader) {
  client::Client worker = connect_to(leader.tcp_address() + "," + follower.tcp_address());
  std::vector<std::string> created;
  const auto on_events = [&](std::span<const client::Event> events) {
    for (const client::Event& event : events) {
      if (event.sight == api::Sight::Created) created.push_back(event.key.name.str());
    }
  };
  worker.watch({.filter = {.kind = Kind::Unit}}, {.on_events = on_events});
  must(worker.perform(create(unit("a").cpu(1).claimable())));
  // Shorter than the election.
  const api::Receipt claim = must(worker.call(api::ClaimNext{unit_key("a"), {"worker", 2s}}));

  leader.kill();
  EXPECT_EQ(must(worker.call(api::Renew{unit_key("a"), claim.results[0].epoch})), Phase::Admitted);
  must(worker.perform(create(unit("b"))));
  poll_until(worker, [&] { return created.size() >= 2; });
  EXPECT_THAT(created, testing::ElementsAre("a", "b"));
  EXPECT_EQ(worker.server(), follower.tcp_address());
}

TEST_F(Following, WithoutEtcdWritesAreRefusedUntilItReturns) {
  const std::string from_here = workloads + "?watch=true&resourceVersion=1";
  std::array watches{leader.watch(from_here), follower.watch(from_here)};
  etcd.kill(0);
  // They could go stale, so informers must look for another node.
  for (KubeWatch& watch : watches) {
    while (!watch.next().is_null()) continue;
  }
  EXPECT_EQ(follower.get(from_here).status, 503);
  for (KubeServer& node : nodes) {
    await_unready(node);
    const Answer refusal = node.post(workloads, workload("name: a"));
    EXPECT_EQ(refusal.status, 503);
    EXPECT_THAT(refusal["message"], HasSubstr("etcd"));
    EXPECT_EQ(node.get("/livez").status, 200);
  }
  etcd.start();
  for (KubeServer& node : nodes) {
    eventually("it is ready", [&] { return node.get("/readyz").status == 200; });
  }
  EXPECT_EQ(follower.post(workloads, workload("name: a")).status, 201);
}

TEST_F(Following, AConnectionOfAnEarlierLeadCannotWrite) {
  Peer delayed(leader.address());
  delayed.greet({.version = protocol::version, .client = {.low = 1}});
  leader.process().signal(SIGSTOP);
  await_lead_of(follower);
  leader.process().signal(SIGCONT);
  leader.process().await_err("following " + follower.tcp_address());
  ASSERT_TRUE(follower.stop().ok());
  await_lead_of(leader);

  delayed.send(frame(2, api::Transact{{{create(unit("twice"))}}}));
  EXPECT_TRUE(delayed.next<protocol::Failure>(2).not_ready);
  EXPECT_EQ(leader.get(workloads + "/twice").status, 404);
}

TEST_F(Following, NodesWithoutEtcdStillStopCleanly) {
  etcd.kill(0);
  eventually("it is unready", [&] { return leader.get("/readyz").status == 503; });
  for (KubeServer& node : nodes) {
    const Exit exit = node.stop();
    EXPECT_TRUE(exit.ok()) << exit;
  }
}

TEST_F(Following, APeerHelloWithoutTheSecretGetsNothing) {
  const auto ask = [&](const std::string& secret) {
    const RawSocket socket(leader.tcp_address());
    socket.send(to_line(replication::PeerHello{replication::PeerHello::Kind::Checkpoint, secret}));
    return socket.receive();
  };
  EXPECT_EQ(ask("guessed"), "");
  EXPECT_EQ(ask(""), "");
  EXPECT_NE(ask(in_etcd().leader.secret), "");
}

}  // namespace
}  // namespace sluice::test
