// Faults strike a group under the simulation's workload, and the simulation's checkers then judge
// what its clients saw. The full size is 200 faults, on a new group for every row of them.

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <future>
#include <map>

#include "storage/store.h"
#include "tests/net/replication/site.h"
#include "tests/simulation/checkers/checkers.h"
#include "tests/stress/scale.h"
#include "tests/support/connected.h"

namespace sluice::test {
namespace {

// Each fault starts in a healthy group, and has been undone when it returns.
class Trial {
 public:
  Trial(Site& site, unsigned seed) : site_(site), rng_(seed), traffic_(site.callers(), seed) {}

  using Fault = void (Trial::*)();

  // Returns the time without writes.
  Duration suffer(Fault fault) {
    leader_ = site_.await_health();
    traffic_.await_write_after(steady_now());
    (this->*fault)();
    return outage_;
  }

  void kill_leader() { kill_node(leader_, false); }
  void wipe_leader() { kill_node(leader_, true); }
  void wipe_follower() { kill_node(some_follower(), true); }

  void stop_leader() {
    const Instant struck_at = steady_now();
    const Exit exit = site_.node(leader_).stop();
    EXPECT_TRUE(exit.ok()) << exit;
    await_writes(struck_at);
    site_.relaunch(leader_);
  }

  void pause_leader() {
    site_.node(leader_).process().signal(SIGSTOP);
    await_writes();
    site_.node(leader_).process().signal(SIGCONT);
  }

  void kill_all_nodes() {
    for (std::size_t node = 0; node < Site::size; ++node) site_.node(node).kill();
    for (std::size_t node = 0; node < Site::size; ++node) site_.relaunch(node);
    await_writes();
  }

  void kill_etcds_leader() {
    site_.etcd().kill(site_.etcd().leader());
    await_writes();
    site_.etcd().start();
  }

  void pause_etcds_leader() {
    const std::size_t member = site_.etcd().leader();
    site_.etcd().signal(member, SIGSTOP);
    await_writes();
    site_.etcd().signal(member, SIGCONT);
  }

  // The time counts from its return.
  void kill_etcd() {
    for (std::size_t member = 0; member < Site::size; ++member) site_.etcd().kill(member);
    site_.await_unready(leader_);
    site_.etcd().start();
    await_writes();
  }

  // Clients and followers still reach it.
  void cut_leader_from_etcd() { cut_from_etcd(leader_); }
  void cut_follower_from_etcd() { cut_from_etcd(some_follower()); }

  void cut_follower_from_leader() {
    const std::size_t follower = some_follower();
    site_.network().cut(site_.host(follower), site_.host(leader_));
    mend_when_noticed_by(follower);
  }

  // The nodes still reach it.
  void cut_etcds_leader_from_its_peers() {
    const EtcdCluster& etcd = site_.etcd();
    const std::size_t member = etcd.leader();
    for (std::size_t step = 1; step < Site::size; ++step) {
      site_.network().cut(etcd.host(member), etcd.host((member + step) % Site::size));
    }
    await_writes();
    site_.network().mend();
  }

  // Returns how many requests it has judged.
  std::size_t judge() {
    leader_ = site_.await_health();
    traffic_.await_write_after(steady_now());
    traffic_.finish();
    std::vector<Start> copies;
    std::vector<std::string> findings;
    // The leader is the last, so that no other takes over.
    for (std::size_t step = 1; step <= Site::size; ++step) {
      Server& node = site_.node((leader_ + step) % Site::size);
      const Exit stopped = node.stop();
      EXPECT_TRUE(stopped.ok()) << stopped;
      const Exit verified = run(sluice_command({"store", "verify", "--data", node.data()}));
      if (!verified.ok()) findings.push_back(verified.out + verified.err);
      const auto store = must(storage::Store::open({.directory = node.data()}));
      storage::Snapshot snapshot = must(store->snapshot());
      copies.push_back({step == Site::size ? never : 0, must(read_contents(snapshot))});
    }
    const auto store = must(storage::Store::open({.directory = site_.node(leader_).data()}));
    storage::Snapshot snapshot = must(store->snapshot());
    History history = traffic_.history_with(snapshot);
    history.starts = copies;
    history.findings = findings;
    for (const std::string& breach : check_all(history)) ADD_FAILURE() << breach;
    EXPECT_GT(history.journal.size(), 20U);
    return history.requests.size();
  }

 private:
  std::size_t some_follower() { return (leader_ + 1 + rng_.below(2)) % Site::size; }

  void await_writes(Instant struck_at = steady_now()) {
    outage_ = traffic_.await_write_after(struck_at);
  }

  void kill_node(std::size_t node, bool wipe) {
    const Instant struck_at = steady_now();
    site_.node(node).kill();
    if (wipe) std::filesystem::remove_all(site_.node(node).data());
    traffic_.await_write_after(steady_now());
    await_writes(struck_at);
    site_.relaunch(node);
  }

  void cut_from_etcd(std::size_t node) {
    for (std::size_t member = 0; member < Site::size; ++member) {
      site_.network().cut(site_.host(node), site_.etcd().host(member));
    }
    mend_when_noticed_by(node);
  }

  void mend_when_noticed_by(std::size_t node) {
    await_writes();
    site_.await_unready(node);
    site_.network().mend();
  }

  Site& site_;
  SeededRandom rng_;
  Traffic traffic_;
  std::size_t leader_ = 0;
  Duration outage_{};
};

struct NamedFault {
  std::string_view name;
  Trial::Fault strike;
};

// A short run has the first five.
constexpr std::array<NamedFault, 13> faults{{
    {"kill the leader", &Trial::kill_leader},
    {"pause the leader", &Trial::pause_leader},
    {"kill etcd's leader", &Trial::kill_etcds_leader},
    {"wipe a follower", &Trial::wipe_follower},
    {"cut the leader from etcd", &Trial::cut_leader_from_etcd},
    {"wipe the leader", &Trial::wipe_leader},
    {"stop the leader", &Trial::stop_leader},
    {"kill all nodes", &Trial::kill_all_nodes},
    {"pause etcd's leader", &Trial::pause_etcds_leader},
    {"kill all of etcd", &Trial::kill_etcd},
    {"cut a follower from etcd", &Trial::cut_follower_from_etcd},
    {"cut a follower from the leader", &Trial::cut_follower_from_leader},
    {"cut etcd's leader from its peers", &Trial::cut_etcds_leader_from_its_peers},
}};

using Outages = std::map<std::string_view, std::vector<Duration>>;

std::size_t play(const std::vector<NamedFault>& row, unsigned seed, Outages& outages) {
  Site site;
  std::size_t requests = 0;
  std::string story;
  try {
    site.await_health();
    Trial trial(site, seed);
    for (const auto& [name, strike] : row) {
      story += std::string(name) + '\n';
      outages[name].push_back(trial.suffer(strike));
    }
    requests = trial.judge();
  } catch (const std::exception& error) {
    ADD_FAILURE() << error.what();
  }
  if (testing::Test::HasFailure()) std::cerr << "seed " << seed << '\n' << story << site.logs();
  return requests;
}

// Before any test has started a thread, and for all of them.
const bool has_namespaces = Network::enter();

TEST(GroupFaults, LoseNothingThatWasAnsweredAndGrantNoQuotaTwice) {
  if (!has_namespaces) GTEST_SKIP() << "this user may not make network namespaces";
  Outages outages;
  std::size_t requests = 0;
  std::size_t left = sized(5, 200);
  for (unsigned seed = 1; left > 0 && !HasFailure(); ++seed) {
    std::vector row(faults.begin(), faults.begin() + std::min(left, faults.size()));
    left -= row.size();
    std::shuffle(row.begin(), row.end(), std::mt19937(seed));
    // Each row has a network of its own, which goes with its thread.
    requests += std::async(std::launch::async, [&] {
                  return Network::enter() ? play(row, seed, outages) : 0;
                }).get();
  }
  EXPECT_GT(requests, 0U);
  print_figure(requests, " requests were checked");
  for (auto& [name, times] : outages) {
    std::ranges::sort(times);
    print_figure(name, ": ", times.size(), " times; writes resumed after ",
                 format_duration(times[times.size() / 2]), " in the median, and at most ",
                 format_duration(times.back()));
  }
}

}  // namespace
}  // namespace sluice::test
