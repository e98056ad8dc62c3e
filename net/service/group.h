#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/model/error.h"
#include "storage/commit.h"

namespace sluice::service {

class Replica;

enum class AppendOutcome : std::uint8_t {
  Durable,
  NotSent,  // The entry is not there, and never will be.
  InDoubt,  // It may be there, or get there later.
};

struct AppendResult {
  AppendOutcome outcome = AppendOutcome::Durable;
  std::string reason;  // Unless it is durable.
};

// The nodes that share a store, as the service of one of them needs them. Calls are made on the
// loop unless they say otherwise, and none calls the replica before it returns.
class Group {
 public:
  // A store is loaded. From here until stop(), the group drives the replica.
  virtual void start(Replica& replica) = 0;
  virtual void stop() = 0;  // It gives up the lead, if it has it.

  // On the commit lane, for the leader. Puts the entry after `head` into the group's log.
  virtual AppendResult append(const storage::JournalPosition& head, std::string_view entry) = 0;
  // Whether the log, which ends at `head`, may take more writes of clients.
  virtual Result<> check_room(const storage::JournalPosition& head) const = 0;

  // For a follower. Leads to Replica::caught_up with this number or a later one.
  virtual void ask_for_head(std::uint64_t question) = 0;

 protected:
  ~Group() = default;
};

}  // namespace sluice::service
