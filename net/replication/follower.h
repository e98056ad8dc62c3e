#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "net/address/steady_now.h"
#include "net/replication/head_watch.h"
#include "net/replication/leader.h"
#include "net/replication/log_reader.h"
#include "net/replication/log_trimmer.h"
#include "net/replication/loop_poster.h"
#include "net/replication/upstream.h"

namespace sluice::replication {

// What a follower has learnt from etcd about its leader.
struct LeaderView {
  std::string problem;  // Why it cannot follow, if so.
  std::string leader;   // The address of another node that leads, if any.
  Term term = 0;

  bool operator==(const LeaderView&) const = default;
};

// Feeds the log to a replica, and campaigns whenever there is no leader and the replica has it all.
class Follower {
 public:
  struct Context {
    const Options& options;
    LoopPoster poster;
    service::Replica& replica;
    ProgressReporter& reporter;
    LogTrimmer& trimmer;
    Uid store;
    Uid node;
    // On the loop. The route is missing if there is no leader, or its address is of no use.
    std::function<void(const LeaderView&, Result<LeaderRoute>)> on_view;
  };

  Follower(Context context, const LogPosition& held);

  // Blocks until it has won. An error is why the store must be opened again, or is of no use.
  Result<std::shared_ptr<Leader>> run(GroupLog& log);

  void ask_for_head(std::uint64_t question);  // From any thread, as are the two below.
  void refresh_route() { route_is_stale_ = true; }
  void wake() const { head_watch_.wake(); }

 private:
  struct Goal {
    std::uint64_t question = 0;
    std::uint64_t commits = 0;
  };

  void cut_off(const std::string& problem);
  Result<> follow(const GroupState& state);
  void answer_questions(std::uint64_t question, const LogPosition& head);
  void publish_view(const LeaderView& view, const std::string& secret = {});
  Result<LeaderRoute> find_route(const LeaderView& view, const std::string& secret);

  Context context_;
  LogReader reader_;
  HeadWatch head_watch_;
  client::Keyring keyring_;
  std::atomic<std::uint64_t> question_ = 0;
  std::atomic<bool> route_is_stale_ = false;
  std::deque<Goal> goals_;
  std::uint64_t answered_ = 0;
  bool is_caught_up_ = false;  // It has reached a head that it read since it was last cut off.
  int failed_campaigns_ = 0;   // In a row.
  std::string refusal_;        // Why, once they are too many.
  std::optional<LeaderView> published_;
  Instant published_at_;
};

}  // namespace sluice::replication
