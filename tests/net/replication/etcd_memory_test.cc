// etcd's memory under the heaviest loads, with the manual's set-up. The full size is five minutes
// of each, on three members.

#include <algorithm>

#include "net/address/steady_now.h"
#include "tests/net/replication/fixture.h"
#include "tests/stress/scale.h"
#include "tests/support/footprint.h"

namespace sluice::test {
namespace {

constexpr std::size_t etcd_memory_max = 1024 * limits::mib;

// Creates units of bytes that do not compress, and deletes each one at once.
class Churn {
 public:
  Churn(const Server& node, std::size_t payload_bytes, std::size_t window)
      : client_(connect_to(node.address())), payload_bytes_(payload_bytes), window_(window) {}

  // Returns how many units it has created.
  std::size_t run_for(Duration time) {
    const Instant end = steady_now() + time;
    do {
      while (open_ < window_) send();
      client_.poll();
    } while (steady_now() < end || created_ == 0);
    poll_until(client_, [this] { return open_ == 0; });
    return created_;
  }

 private:
  void send() {
    const std::string name = "u" + std::to_string(payload_bytes_) + "-" + std::to_string(++sent_);
    const std::size_t start = random_() % (noise_.size() - payload_bytes_);
    const Operation creation = create(unit(name).with(
        [&](UnitSpec& spec) { spec.payload = noise_.substr(start, payload_bytes_); }));
    ++open_;
    client_.send(api::Transact{{{creation}}},
                 [this](const auto& receipt) { created_ += receipt ? 1 : 0; });
    client_.send(api::Transact{{{{unit_key(name), op::Delete{}}}}},
                 [this](const auto&) { --open_; });
  }

  client::Client client_;
  std::size_t payload_bytes_;
  std::size_t window_;
  std::string noise_ = Group::noise(8 * limits::mib);
  std::mt19937 random_{1};
  std::size_t sent_ = 0;
  std::size_t open_ = 0;
  std::size_t created_ = 0;
};

std::size_t peak_of(const EtcdCluster& etcd) {
  std::size_t peak = 0;
  for (std::size_t member = 0; member < etcd.size(); ++member) {
    peak = std::max(peak, peak_resident_bytes(etcd.pid(member)));
  }
  return peak;
}

TEST(EtcdMemory, StaysUnderAGibibyte) {
  const EtcdCluster etcd({.members = sized(1, 3)});
  const Arguments flags{"--etcd", etcd.urls(), "--listen", "127.0.0.1:0", "--max-history", "256Mi"};
  std::deque<Server> nodes;
  while (nodes.size() < sized(2, 3)) nodes.emplace_back(flags);
  const Duration time = std::chrono::seconds(sized(1, 300));

  const std::size_t small = Churn(nodes[0], 500, 1024).run_for(time);
  print_figure(small, " units of 500 bytes; etcd's peak is ", in_mib(peak_of(etcd)), " MiB");
  const std::size_t large = Churn(nodes[0], 900'000, 8).run_for(time);
  print_figure(large, " units of 900 kB; etcd's peak is ", in_mib(peak_of(etcd)), " MiB");

  // Without followers nothing is trimmed, and the log grows to its limit.
  while (nodes.size() > 1) nodes.pop_back();
  const std::size_t alone = Churn(nodes[0], 900'001, 8).run_for(std::chrono::seconds(sized(0, 90)));
  print_figure(alone, " more with no follower; etcd's peak is ", in_mib(peak_of(etcd)), " MiB");
  EXPECT_LT(peak_of(etcd), etcd_memory_max);

  // A short run does not reach the level at which the memory stays, which follows from the pieces.
  const replication::Options options{must(replication::parse_members(etcd.urls()))};
  replication::GroupLog log(options, {});
  std::size_t largest = 0;
  for (std::uint64_t commit = must(log.read_once()).head.commits; largest < 1000; --commit) {
    for (const replication::Piece& piece : must(log.read_pieces({commit})).pieces) {
      largest = std::max(largest, piece.bytes.size());
    }
  }
  const std::size_t entries_kept = replication::snapshot_count_max + 5000;
  EXPECT_LT(2 * entries_kept * largest, etcd_memory_max / 2);
}

}  // namespace
}  // namespace sluice::test
