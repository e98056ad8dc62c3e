#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tools/bench/heavy/bystander.h"

namespace sluice::bench {

class Trial;

struct HeavyScenario {
  std::string_view name;
  std::string_view counted;        // What a size counts: "queues".
  std::vector<std::size_t> sizes;  // Rising. The last two are compared.
  // Prepares the store, calls Trial::measure() once, and checks the outcome.
  Result<> (*play)(Trial&) = nullptr;
  std::vector<std::string> flags;  // For `sluice serve`.
  bool has_bystander = true;
  bool in_group = false;
};

struct TrialOptions {
  std::size_t divisor = 1;  // Of every size.
  Duration limit = std::chrono::seconds(20);
};

enum class TrialOutcome : std::uint8_t { Right, Unfinished, Failed };

// Times are in seconds. A figure is absent if it does not apply, or the trial ended before it.
// Those of an unfinished trial are lower bounds.
struct Measurement {
  std::size_t size = 0;
  TrialOutcome outcome = TrialOutcome::Right;
  std::string failure;

  std::optional<double> wall;
  std::optional<double> stall;
  std::optional<double> transaction_stall;
  std::optional<double> same_tree_admission;
  std::optional<double> other_tree_admission;
  std::optional<double> cpu;
  std::optional<double> cpu_each;
  std::optional<double> total_cpu;  // With the preparation.
  std::optional<double> peak_bytes;
  std::optional<double> failed_writes;
  std::optional<double> leader_changes;
};

// One scenario at one size, on servers of its own. They are killed at the time limit, which ends
// every call and watch with an error.
class Trial {
 public:
  // Fails only if the servers cannot be started.
  static Result<Measurement> run(const Workspace& workspace, const HeavyScenario& scenario,
                                 std::size_t size, const TrialOptions& options);

  // It is not polled after the scenario has returned, so callbacks may refer to local variables.
  client::Client& client() { return *client_; }
  std::size_t size() const { return measured_.size; }
  std::size_t divisor() const { return options_.divisor; }
  std::size_t scaled(std::size_t count) const;  // For counts that do not follow size().

  // Runs `work` beside the bystander. Its CPU time is also shown for each of `operations`, if any.
  Result<> measure(const std::function<Result<>()>& work, std::size_t operations = 0);
  // For use in `work`. The stall that this causes is reported apart.
  Result<> transact_large(Transaction transaction);

 private:
  struct ServerUsage {
    double cpu_seconds = 0;
    double peak_bytes = 0;
  };

  Trial(const HeavyScenario& scenario, const TrialOptions& options)
      : scenario_(scenario), options_(options) {}

  Result<> start_servers(const Workspace& workspace, const std::string& etcd);
  Result<> play_within_limit();
  ServerUsage usage() const;
  void note(const Bystander::Observations& seen);

  const HeavyScenario& scenario_;
  const TrialOptions& options_;
  const Stopwatch clock_;
  std::vector<std::unique_ptr<Server>> servers_;  // The first is measured. It leads a group.
  std::vector<std::string> nodes_;                // The addresses of a group.
  std::optional<client::Client> client_;
  std::optional<Bystander::Wait> large_transaction_;
  ServerUsage usage_when_killed_;
  std::atomic<bool> killed_ = false;
  Measurement measured_;
};

}  // namespace sluice::bench
