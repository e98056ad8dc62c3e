#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "tests/stress/scale.h"
#include "tests/stress/submitters.h"
#include "tests/support/clean_stop.h"
#include "tests/support/footprint.h"

namespace sluice::test {
namespace {

using namespace std::chrono_literals;

constexpr int units_a_round = 100;
constexpr auto round_time = 500ms;

// Everything that a round makes has a name of its own, and is gone a few seconds later: whatever
// the server remembers by name, by client or by connection shows as growth.
class Churn {
 public:
  Churn(const KubeServer& server, int round)
      : server_(server), name_(fmt::format("round-{}", round)) {}

  void play() {
    open_queue();
    const KubeWatch unread = server_.watch(collection() + "?watch=true");
    client_.watch({.filter = {.ns = name_}, .snapshot = true}, {});
    submit_units();
    preempt_over_http();
    work_through_units();
    read_the_past();
    close_queue();
  }

 private:
  std::string collection() const { return kueue + "/namespaces/" + name_ + "/workloads"; }
  std::string unit_name(int index) const { return fmt::format("{}-{}", name_, index); }

  void open_queue() {
    opened_ = must(client_.transact({{upsert(flavor("f")),
                                      create(cluster_queue(name_).cpu(10).cohort(name_).preempts()),
                                      create(local_queue("q", name_).in_namespace(name_))}}))
                  .revision;
  }

  void submit_units() {
    Transaction all;
    for (int index = 0; index < units_a_round; ++index) {
      const std::string name = unit_name(index);
      all.operations.push_back(
          create(unit(name).in_namespace(name_).label(name, name).cpu(1).claimable()));
    }
    must(client_.transact(all));
  }

  void preempt_over_http() {
    ASSERT_EQ(server_.post(collection(), workload("name: urgent", 2, 9)).status, 201);
    const std::string target = collection() + "/urgent";
    ASSERT_EQ(server_.merge(target, "metadata: {labels: {seen: " + name_ + "}}").status, 200);
    must(client_.call(api::Wait{unit_key("urgent", name_), Phase::Admitted, wait_limit}));
    ASSERT_EQ(server_.send("DELETE", target).status, 200);
  }

  // The first claim is left to expire, and finished units are left to the retention.
  void work_through_units() {
    const Key queue = local_queue_key("q", name_);
    must(client_.call(api::ClaimNext{queue, {"gone", 1ms}, wait_limit}));
    int finished = 0;
    for (int index = 0; index < units_a_round - 1; ++index) {
      client_.send(api::ClaimNext{queue, {name_, 1h}, wait_limit}, [&](Result<api::Receipt> claim) {
        ASSERT_TRUE(claim) << to_string(claim.error());
        const api::OperationReceipt& taken = claim->results.at(0);
        client_.send(api::Transact{{{{taken.key, op::Finish{}, {.epoch = taken.epoch}}}}},
                     [&](const Result<api::Receipt>& done) { finished += done ? 1 : 0; });
      });
    }
    poll_until(client_, [&] { return finished == units_a_round - 1; });
  }

  // On a slow machine the past may have been trimmed already.
  void read_the_past() {
    EXPECT_EQ(code_of(client_.list({.ns = name_}, opened_)).value_or(Code::Expired), Code::Expired);
    must(client_.call(api::History{unit_key(unit_name(0), name_)}));
    EXPECT_EQ(server_.get(collection()).status, 200);
  }

  void close_queue() {
    const api::Page left = must(client_.list({.kind = Kind::Unit, .ns = name_}));
    for (const ObjectPtr& object : left.objects) {
      if (phase_of(*object) != Phase::Finished)
        must(client_.perform({object->key(), op::Delete{}}));
    }
    must(client_.perform({key_of(Kind::ClusterQueue, name_), op::Delete{}}));
  }

  const KubeServer& server_;
  std::string name_;
  client::Client client_ = connect_to(server_.address());
  Revision opened_{};
};

// Both figures rise and fall with flushes and compactions, so it compares the peaks of the last
// two thirds. The first is for warming up.
void expect_flat(std::string_view what, const std::vector<std::size_t>& samples) {
  const auto peak = [&](std::size_t third) {
    return *std::max_element(samples.begin() + std::ptrdiff_t(samples.size() * third / 3),
                             samples.begin() + std::ptrdiff_t(samples.size() * (third + 1) / 3));
  };
  print_figure(what, ", peak of each third: ", in_mib(peak(0)), ", ", in_mib(peak(1)), " and ",
               in_mib(peak(2)), " MiB");
  EXPECT_LE(peak(2), peak(1) + peak(1) / 20) << what << " grows";
}

TEST(Soak, ChurnLeavesNothingBehind) {
  KubeServer server({"--keep-history", full_size() ? "20s" : "1s", "--max-history", "16Mi",
                     "--keep-finished", "1s"});
  const int pid = server.process().pid();
  client::Client admin = connect_to(server.address());
  const auto delete_namespace = [&](int round) {
    must(admin.perform({key_of(Kind::Namespace, fmt::format("round-{}", round)), op::Delete{}}));
  };
  constexpr int namespaces_kept = 8;

  std::vector<std::size_t> memory;
  std::vector<std::size_t> disk;
  const auto end = std::chrono::steady_clock::now() + (full_size() ? 30min : 0min);
  int round = 0;
  for (; round < 12 || std::chrono::steady_clock::now() < end; ++round) {
    const auto next_round = std::chrono::steady_clock::now() + round_time;
    Churn(server, round).play();
    if (round >= namespaces_kept) delete_namespace(round - namespaces_kept);
    ASSERT_FALSE(HasFailure());
    memory.push_back(resident_bytes(pid));
    disk.push_back(bytes_on_disk(server.data()));
    if (round % 100 == 0) {
      print_figure("round ", round, ": memory ", in_mib(memory.back()), " MiB, disk ",
                   in_mib(disk.back()), " MiB, descriptors ", open_descriptors(pid));
    }
    if (full_size()) std::this_thread::sleep_until(next_round);
  }

  const Revision churned = must(admin.call(api::GetStatus{})).head;
  print_figure(round * (units_a_round + 1), " units, ", number(churned), " changes");
  if (full_size()) {
    expect_flat("memory", memory);
    expect_flat("disk", disk);
  }
  poll_until(admin, [&] { return must(admin.list({.kind = Kind::Unit})).objects.empty(); });
  poll_until(admin, [&] { return must(admin.call(api::GetStatus{})).floor >= churned; });
  stop_and_verify(server);
}

}  // namespace
}  // namespace sluice::test
