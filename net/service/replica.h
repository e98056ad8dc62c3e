#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/service/batch.h"
#include "net/service/callers.h"
#include "net/service/executor.h"
#include "net/service/group.h"

namespace sluice::codec {
class RecordDecoder;
}

namespace sluice::service {

// What keeps a node from serving.
struct UnreadyReason {
  api::ServerState state = api::ServerState::Electing;  // Or Recovering, if no end is in sight.
  std::string reason;

  bool operator==(const UnreadyReason&) const = default;
};

// The service as one node of a group. It follows from each load of the store, until the group lets
// it lead. A leader that has to step down loads the store anew, as after any failed write.
class Replica {
 public:
  Replica(Parts& parts, Group* group) : parts_(parts), group_(group) {}

  // For the service. Without a group the role is Alone, and nothing hinders it.
  api::ServerRole role() const;
  bool follows() const { return group_ != nullptr && !leads_; }
  const std::string& leader() const { return leader_; }
  std::uint64_t leads_taken() const { return leads_taken_; }
  std::optional<UnreadyReason> unready_reason() const;
  // It hears nothing of the group's changes, so a watch would go stale without a sign.
  bool is_cut_off() const {
    return unready_reason_ && unready_reason_->state == api::ServerState::Recovering;
  }
  Result<> check_room() const;
  void catch_up(Return<void> to);
  void start();
  void stop();
  void note_relief();

  // For the group, between its start() and its stop().
  storage::JournalPosition head() const;
  Duration commit_age() const;
  // Stores and publishes the log's next entries. `done` is called when it has room for more, and
  // never if it fails.
  void follow(std::vector<std::string> entries, Task done);
  // It has all that the log held at some moment after that question.
  void caught_up(std::uint64_t question);
  void stand_by(std::string leader, std::optional<UnreadyReason> unready_reason);
  // Takes the lead, or keeps it for longer. Requires that it has the whole log.
  void lead(std::string own_address, Instant until);
  void give_up(const Error& cause);

  // Off the loop, `offer` is given each part of a checkpoint until it says that it has taken it. It
  // may wait for a moment.
  using Offer = std::function<Result<bool>(const std::string& part)>;
  void send_checkpoint(Offer offer, Reply<> done);

 private:
  struct Arrival;

  Result<> publish(Arrival& arrival);
  void answer_questions(std::uint64_t last, const Result<>& answer);

  Parts& parts_;
  Group* group_;
  std::shared_ptr<codec::RecordDecoder> decoder_;  // The commit lane's. Null while stopped.
  bool leads_ = false;
  std::uint64_t leads_taken_ = 0;
  std::string leader_;
  std::optional<UnreadyReason> unready_reason_;
  Task on_relief_;
  std::uint64_t last_question_ = 0;
  std::deque<Return<void>> questions_;  // The last ones.
};

}  // namespace sluice::service
