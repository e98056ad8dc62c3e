#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <thread>
#include <vector>

#include "net/address/steady_now.h"
#include "net/client/client.h"
#include "tests/simulation/simulator/workload.h"

namespace sluice::test {

// The simulation's workload through real clients, on a thread of its own, recorded for its
// checkers. Each caller also keeps one watch for the whole time.
class Traffic {
 public:
  struct Caller {
    std::string principal;  // Its own: the journal's clients are known by that.
    client::Options options;
  };

  Traffic(const std::vector<Caller>& callers, unsigned seed);

  // Waits until a write that was sent after `moment` has changed something. Returns how long after.
  Duration await_write_after(Instant moment) const;
  // Waits for every answer, and for its events.
  void finish();
  // Requires finish(). Adds the journal of a store that holds all that was written.
  History history_with(storage::Snapshot& snapshot) const;

 private:
  struct Line {
    std::string principal;
    client::Client client;
    std::size_t open = 0;  // Calls that do not wait for anything but the server.
  };

  void run(const std::stop_token& stop);
  void watch(Line& line, Filter filter);
  void hear(std::size_t watch, std::span<const client::Event> events);
  void send(std::size_t line, Asked asked);
  void conclude(std::size_t request, Instant sent_at, Result<Reply> answer);
  Tick tick() { return ++clock_; }

  // The thread's, until finish().
  std::deque<Line> lines_;
  History history_;
  Contents known_;
  Revision heard_{};     // By the first watch, which has no filter.
  Revision answered_{};  // The highest.
  std::size_t unanswered_ = 0;
  std::string failure_;
  Tick clock_ = 0;
  SeededRandom rng_;
  Workload workload_;

  std::atomic<Instant> last_write_sent_at_;
  std::jthread thread_;
};

}  // namespace sluice::test
