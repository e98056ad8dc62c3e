#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "tools/bench/harness/server.h"
#include "tools/bench/harness/timing.h"

namespace sluice::bench {

// Every scenario puts its queues here. Kueue's load has a cohort of this name too.
inline constexpr std::string_view heavy_cohort = "cohort-0";

// Clients that ask little of a busy server, each on a thread of its own, and note what they get.
class Bystander {
 public:
  struct Wait {
    double start = 0;  // Both are seconds of the clock.
    double end = 0;

    double seconds() const { return end - start; }
  };
  // A wait that an error has ended is among these.
  struct Observations {
    std::vector<Wait> status;
    double same_tree_seconds = 0;  // The longest from a submit to its admission.
    double other_tree_seconds = 0;
    std::size_t failed_writes = 0;
    std::size_t leader_changes = 0;
  };

  // Creates its queues, which share no flavor with the scenario's.
  static Result<> prepare(client::Client& client);

  explicit Bystander(const Stopwatch& clock) : clock_(clock) {}

  Result<> observe_server(const Server& server);
  // `nodes` are HOST:PORT, the leader's first. Nothing counts once `killed` is set.
  void observe_group(const std::vector<std::string>& nodes, const std::atomic<bool>& killed);

  // Each client makes one more round. Fails if a request of observe_server() has.
  Result<> stop();
  const Observations& observations() const { return seen_; }  // Requires stop().

 private:
  struct Probe {
    Result<> result;
    std::jthread thread;
  };

  void repeat(Duration pause, std::function<Result<>()> round);
  Result<> time_admissions(const Server& server, std::string_view queue, double& longest);

  const Stopwatch& clock_;
  Observations seen_;
  std::list<Probe> probes_;
};

}  // namespace sluice::bench
