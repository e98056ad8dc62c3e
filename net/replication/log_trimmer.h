#pragma once

#include <map>
#include <mutex>
#include <string>

#include "net/replication/progress_reporter.h"

namespace sluice::replication {

// On the leader, deletes from the log in etcd what the nodes report that they hold, and tells
// whether the log has room for more. Any thread may call it, but only one may trim.
class LogTrimmer {
 public:
  explicit LogTrimmer(const Options& options) : options_(options) {}

  void lead(Term term, const LogPosition& floor);  // Zero ends it.
  Result<> check_room(const LogPosition& head) const;
  Result<> trim(GroupLog& log, const ProgressReporter& reporter);  // Blocks, if this node leads.

 private:
  struct LastReport {
    std::int64_t written_at = 0;
    Instant noticed_at;
  };

  Term own_term() const;
  bool is_present(const NodeReport& node);
  LogPosition new_floor(const GroupState& state, const NodeInfo& own);
  std::string describe_laggards(const GroupState& state, const NodeInfo& own);

  const Options& options_;

  mutable std::mutex mutex_;  // Of the next three.
  Term term_ = 0;
  LogPosition floor_;
  std::string laggards_;

  // Of the thread that trims.
  std::map<Uid, LastReport> last_reports_;
  std::int64_t compacted_at_ = 0;
  bool may_compact_ = true;
};

}  // namespace sluice::replication
