#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "net/address/steady_now.h"
#include "net/replication/group_log.h"

namespace sluice::replication {

// A node that has not reported for this long is taken to be gone. It is long enough for a restart,
// which should not cost a node a checkpoint.
inline constexpr Duration absent_after = std::chrono::seconds(10);

// Writes to etcd how much of the log this node holds, every second, on a thread of its own. Any
// thread may call it.
class ProgressReporter {
 public:
  // Called on that thread, after each report that has reached etcd.
  using AfterReport = std::function<void(GroupLog&, const ProgressReporter&)>;

  ProgressReporter(const Options& options, std::string address, AfterReport after_report);

  NodeInfo info() const;
  // Nothing is reported until the node is known to belong to the group.
  void enroll(const GroupIdentity& identity, Uid node, const LogPosition& held,
              bool copying = false);
  void set_held(const LogPosition& held);
  Result<> report(GroupLog& log, const GroupIdentity& identity);  // Now. Blocks.
  // Invalid once this node is known to run on a copy of another running node's directory.
  Result<> check_unique() const;

 private:
  void run(const std::stop_token& stop);
  void note_other_address(const std::string& address);

  const Options& options_;
  AfterReport after_report_;

  mutable std::mutex mutex_;  // Of the next three.
  std::optional<GroupIdentity> identity_;
  NodeInfo info_;
  std::string original_;  // The address of the node whose directory was copied.

  std::mutex reporting_;  // Of the next two.
  bool has_reported_ = false;
  std::optional<Instant> moved_at_;

  std::jthread thread_;
};

}  // namespace sluice::replication
