#include "engine/model/syntax.h"
#include "tests/net/replication/fixture.h"
#include "tests/support/peer.h"

namespace sluice::test {
namespace {

// The sum of the samples of one metric.
std::int64_t metric_of(const KubeServer& node, std::string_view name) {
  const std::string text = node.get("/metrics").message.body;
  std::int64_t sum = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_until(rest, '\n');
    if (line.substr(0, line.find_first_of(" {")) != name) continue;
    sum += parse_integer(line.substr(line.rfind(' ') + 1)).value();
  }
  return sum;
}

// Its requests ask for a unit that is missing, since the node that refuses one counts that.
class Routing : public Group {
 public:
  Routing() { leader.create_queue(4); }

  bool reaches_leader(const std::function<void()>& ask) const {
    const std::int64_t before = metric_of(leader, "sluice_refusals_total");
    ask();
    return metric_of(leader, "sluice_refusals_total") > before;
  }
  bool reaches_leader(const KubeServer& node, const protocol::Request& request) const {
    return reaches_leader([&] { EXPECT_FALSE(failure_of(node, request).not_ready); });
  }
  bool reaches_leader(const KubeServer& node, std::string_view method,
                      const std::string& target) const {
    return reaches_leader([&] { EXPECT_EQ(node.send(method, target).status, 404) << target; });
  }

  static protocol::Failure failure_of(const Server& node, const protocol::Request& request) {
    Peer peer(node.address());
    peer.greet();
    peer.send(frame(2, request));
    return peer.next<protocol::Failure>(2);
  }

  Revision head() const { return status_of(leader).head; }
  static std::string at_least(Revision revision) {
    return "?resourceVersion=" + std::to_string(number(revision));
  }

  KubeServer& leader = add_node();
  KubeServer& follower = add_node();
  const Key missing = unit_key("missing");
  const api::Transact finish_missing{{{{missing, op::Finish{}}}}};
  const std::string missing_path = workloads + "/missing";
  const std::string explain_path = "/sluice/v1/namespaces/default/workloads/missing/explain";
};

TEST_F(Routing, TheLeaderServesEverything) {
  EXPECT_TRUE(reaches_leader(leader, finish_missing));
  EXPECT_TRUE(reaches_leader(leader, api::Get{missing}));
  EXPECT_TRUE(reaches_leader(leader, api::Get{missing, head()}));
  EXPECT_TRUE(reaches_leader(leader, api::Explain{missing}));

  EXPECT_TRUE(reaches_leader(leader, "DELETE", missing_path));
  EXPECT_TRUE(reaches_leader(leader, "GET", missing_path));
  EXPECT_TRUE(reaches_leader(leader, "GET", missing_path + at_least(head())));
  EXPECT_TRUE(reaches_leader(leader, "GET", explain_path));
  EXPECT_EQ(metric_of(follower, "sluice_refusals_total"), 0);
}

TEST_F(Routing, AFollowerServesWhatItsCopyHasAndForwardsTheRest) {
  const Revision future{number(head()) + 1000};
  EXPECT_FALSE(reaches_leader(follower, api::Get{missing, head()}));
  EXPECT_FALSE(reaches_leader(follower, api::ListPage{{.kind = Kind::Unit}, future}));
  EXPECT_TRUE(reaches_leader(follower, api::Get{missing}));  // Only the leader has live counters.
  EXPECT_TRUE(reaches_leader(follower, finish_missing));
  EXPECT_TRUE(reaches_leader(follower, api::Explain{missing}));
  EXPECT_TRUE(reaches_leader(follower, api::Wait{missing, Phase::Admitted}));
  EXPECT_TRUE(reaches_leader(follower, api::Renew{missing, Revision{1}}));
  EXPECT_TRUE(reaches_leader(follower, api::Get{missing, Timestamp{}}));

  EXPECT_FALSE(reaches_leader(follower, "GET", missing_path));
  EXPECT_FALSE(reaches_leader(follower, "GET", missing_path + at_least(Revision{})));
  EXPECT_FALSE(reaches_leader(follower, "GET", missing_path + at_least(head())));
  EXPECT_TRUE(reaches_leader(follower, "DELETE", missing_path));
  EXPECT_TRUE(reaches_leader(follower, "GET", explain_path));
}

TEST_F(Routing, AWatchStaysOnTheNodeThatWasAsked) {
  for (const KubeServer& node : nodes) {
    Peer peer(node.address());
    peer.greet();
    peer.send(frame(2, api::Watch{{.kind = Kind::Unit}}));
    EXPECT_EQ(peer.next<protocol::Started>(2).revision, head());
    const KubeWatch watch = node.watch(workloads + "?watch=true");
    EXPECT_EQ(metric_of(node, "sluice_watches"), 2);
  }
}

TEST_F(Routing, AnUnreadyNodeServesOnlyItsStatusAndHttpReadsThatAllowItsOwnCopy) {
  const Revision last = head();
  EXPECT_EQ(follower.get(missing_path).status, 404);  // So it has that revision.
  etcd.kill(0);
  for (const KubeServer& node : nodes) {
    await_unready(node);
    EXPECT_NE(status_of(node).state, api::ServerState::Ready);
    EXPECT_EQ(node.send("DELETE", missing_path).status, 503);
    EXPECT_EQ(node.get(missing_path).status, 503);
    EXPECT_EQ(node.get(explain_path).status, 503);
  }
  // A leader without its lease holds this back until it steps down.
  EXPECT_THAT(failure_of(leader, finish_missing).error.code,
              testing::AnyOf(Code::Unavailable, Code::OutcomeUnknown));
  EXPECT_TRUE(failure_of(leader, api::Get{missing}).not_ready);

  EXPECT_TRUE(failure_of(follower, finish_missing).not_ready);
  EXPECT_TRUE(failure_of(follower, api::Get{missing}).not_ready);
  EXPECT_TRUE(failure_of(follower, api::Get{missing, last}).not_ready);
  EXPECT_TRUE(failure_of(follower, api::Watch{{.kind = Kind::Unit}, last}).not_ready);
  EXPECT_EQ(follower.get(missing_path + at_least(Revision{})).status, 404);
  EXPECT_EQ(follower.get(missing_path + at_least(last)).status, 404);
  EXPECT_EQ(follower.get(missing_path + at_least(next(last))).status, 503);
  EXPECT_EQ(follower.get(workloads + at_least(last) + "&watch=true").status, 503);
}

}  // namespace
}  // namespace sluice::test
