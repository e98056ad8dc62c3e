#include "tools/bench/peers/job.h"

#include <fmt/core.h>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/timing.h"
#include "tools/bench/harness/typical.h"

namespace sluice::bench {
namespace {

class Job {
 public:
  Job(Peer& peer, std::size_t quota) : peer_(peer), quota_(quota) {}

  // Fills the quota, lets a unit of each priority wait, and frees room for one at a time.
  Result<> check_admission_rules() {
    while (seen_.size() < quota_) submit();
    SLUICE_TRY(settle(quota_));
    while (seen_.size() < quota_ + typical_priorities) submit();
    SLUICE_TRY(settle(quota_));
    for (std::int32_t priority = typical_priorities - 1; priority >= 0; --priority) {
      finish_one();
      SLUICE_TRY(settle(quota_));
      if (typical_priority(running_.back()) != priority) {
        return fail(Code::Invalid, "the run is wrong: units were admitted out of order");
      }
    }
    return drain();
  }

  Result<double> measure(std::size_t under_way, Duration duration) {
    const std::size_t first = seen_.size();
    const Stopwatch stopwatch;
    do {
      while (seen_.size() < replies_.finishes + under_way) submit();
      SLUICE_TRY(exchange());
      while (!running_.empty()) finish_one();
    } while (stopwatch.micros() < static_cast<double>(duration.count()));
    SLUICE_TRY(drain());
    const double seconds = stopwatch.seconds();

    const auto finished = peer_.count_finished();
    SLUICE_TRY(finished);
    SLUICE_TRY(expect_count("units are stored as finished", *finished, seen_.size()));
    return static_cast<double>(seen_.size() - first) / seconds;
  }

 private:
  void submit() {
    peer_.submit(seen_.size());
    seen_.push_back(false);
  }

  void finish_one() {
    peer_.finish(running_.back());
    running_.pop_back();
    ++finishes_;
  }

  bool is_answered() const {
    return replies_.submits == seen_.size() && replies_.finishes == finishes_;
  }

  Result<> exchange() {
    SLUICE_TRY(peer_.exchange(replies_));
    for (const std::size_t index : replies_.admitted) {
      if (index >= seen_.size() || seen_[index]) {
        return fail(Code::Invalid,
                    fmt::format("the run is wrong: an admission of unit {} was not due", index));
      }
      seen_[index] = true;
      running_.push_back(index);
    }
    replies_.admitted.clear();
    if (running_.size() <= quota_) return {};
    return expect_count("units hold quota", running_.size(), quota_);
  }

  Result<> settle(std::size_t running) {
    while (!is_answered() || running_.size() < running) SLUICE_TRY(exchange());
    return {};
  }

  Result<> drain() {
    while (true) {
      while (!running_.empty()) finish_one();
      if (finishes_ == seen_.size() && is_answered()) return {};
      SLUICE_TRY(exchange());
    }
  }

  Peer& peer_;
  std::size_t quota_;
  PeerReplies replies_;
  std::vector<bool> seen_;            // For each submitted unit: whether it has been admitted.
  std::vector<std::size_t> running_;  // Admitted, and no finish has been sent.
  std::size_t finishes_ = 0;
};

}  // namespace

Result<double> run_job(Peer& peer, std::size_t quota, std::size_t under_way, Duration duration) {
  Job job(peer, quota);
  SLUICE_TRY(job.check_admission_rules());
  return job.measure(under_way, duration);
}

}  // namespace sluice::bench
