#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "net/address/steady_now.h"
#include "net/replication/loop_poster.h"
#include "net/replication/progress_reporter.h"
#include "net/service/node/replica.h"

namespace sluice::replication {

// A node whose disk or loop hangs for this long leaves its work to the others.
inline constexpr Duration stall_max = std::chrono::seconds(10);

// A node's time as the leader, under one lease of etcd.
class Leader {
 public:
  // Null if another node was quicker. The reporter says how much this one holds.
  static Result<std::shared_ptr<Leader>> campaign(const Options& options, GroupLog& log,
                                                  ProgressReporter& reporter,
                                                  const std::stop_token& stop);

  Leader(const Options& options, const Lease& lease, Instant asked_at, Term term,
         std::size_t live_member, const std::stop_token& stop);

  Term term() const { return term_; }

  // Has the replica lead, and renews the lease until the stop. Returns why it cannot go on.
  Error keep_lead(GroupLog& log, const LoopPoster& poster, service::Replica& replica,
                  ProgressReporter& reporter);
  // Lets another node take over at once. Requires that the replica answers nothing any more.
  void resign(GroupLog& log) const;

  // As service::Group's, beside keep_lead().
  service::AppendResult append(const LogPosition& head, std::string_view entry);

 private:
  Result<> renew(GroupLog& log);
  void note_renewal(Instant asked_at, Duration time_to_live);
  service::AppendResult persist(const std::function<Result<>()>& write);

  const Options& options_;
  std::stop_token stop_;
  std::int64_t lease_;
  Term term_;
  std::atomic<Instant> until_;
  std::atomic<Instant> worked_at_;  // Up to when the loop and the commits are known to have moved.
  GroupLog appender_;
};

}  // namespace sluice::replication
