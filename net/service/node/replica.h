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
#include "net/service/node/state.h"

namespace sluice::codec {
class RecordDecoder;
}

namespace sluice::service {

class Alarms;
class Pipeline;
class Residency;
class Supervisor;
class Workers;

// The service as one node of a group. It follows from each load of the store, until the group lets
// it lead. A leader that has to step down loads the store anew, as after any failed write.
class Replica {
 public:
  Replica(Alarms& alarms, Workers& workers, Pipeline& pipeline, Residency& residency,
          Supervisor& supervisor, Group* group)
      : alarms_(alarms),
        workers_(workers),
        pipeline_(pipeline),
        residency_(residency),
        supervisor_(supervisor),
        group_(group) {}

  const NodeState& state() const;

  // For the service, with or without a group.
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
  void set_leader(std::string leader, std::optional<UnreadyReason> unready);
  // Takes the lead, or keeps it for longer. Requires that it has the whole log.
  void lead(std::string own_address, Instant until);
  void give_up(const Error& cause);

  // Off the loop, `offer` is given each part of a checkpoint until it says that it has taken it. It
  // may wait for a moment.
  using Offer = std::function<Result<bool>(const std::string& part)>;
  void send_checkpoint(Offer offer, Reply<> done);

 private:
  struct Arrival;
  struct Arrivals;
  void fetch_previous(const std::shared_ptr<Arrivals>& arrivals);
  void store_and_publish(const std::shared_ptr<Arrivals>& arrivals);

  Result<> publish(Arrival& arrival);
  void answer_questions(std::uint64_t last, const Result<>& answer);

  Alarms& alarms_;
  Workers& workers_;
  Pipeline& pipeline_;
  Residency& residency_;
  Supervisor& supervisor_;
  Group* group_;
  std::shared_ptr<codec::RecordDecoder> decoder_;  // The commit lane's. Null while stopped.
  Task on_relief_;
  std::uint64_t last_question_ = 0;
  std::deque<Return<void>> questions_;  // The unanswered ones, which end with the last.
};

}  // namespace sluice::service
