#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "net/address/steady_now.h"
#include "net/replication/group_log.h"

namespace sluice::replication {

// Who holds what. Every second, on a thread of its own, it reports how much this node holds; on the
// leader it also trims the log behind what the nodes report. Any thread may call it.
class Roll {
 public:
  Roll(const Options& options, std::string address);

  Card card() const;
  // Nothing is reported until the node is known to belong to the group.
  void enrol(const Charter& charter, Uid node, const Place& held, bool copying = false);
  void hold(const Place& held);
  Result<> report(GroupLog& log, const Charter& charter);  // Now. Blocks.
  // Invalid once this node is known to run on a copy of another running node's directory.
  Result<> check_unique() const;

  void lead(Epoch epoch, const Place& floor);  // Zero ends it.
  Result<> check_room(const Place& head) const;

 private:
  struct Presence {
    std::int64_t written_at = 0;
    Instant noticed_at;
  };

  void run(const std::stop_token& stop);
  void note_other_address(const std::string& address);
  Result<> trim(GroupLog& log, Epoch epoch);
  bool is_present(const NodeReport& node);
  Place new_floor(const GroupState& state, const Card& own);
  std::string name_the_missing(const GroupState& state, const Card& own);

  const Options& options_;

  mutable std::mutex mutex_;
  std::optional<Charter> charter_;
  Card card_;
  Epoch epoch_ = 0;
  Place floor_;
  std::string missing_;
  std::string original_;  // The address of the node whose directory was copied.

  std::mutex reporting_;  // Of the next two.
  bool has_reported_ = false;
  std::optional<Instant> moved_at_;

  // The thread's own.
  std::map<Uid, Presence> presence_;
  std::int64_t compacted_at_ = 0;

  std::jthread thread_;
};

}  // namespace sluice::replication
