#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

#include "net/address/steady_now.h"
#include "net/replication/courier.h"
#include "net/replication/doorbell.h"
#include "net/replication/leader.h"
#include "net/replication/log_reader.h"
#include "net/replication/upstream.h"

namespace sluice::replication {

// What a follower has learnt from etcd.
struct Outlook {
  std::string trouble;  // Why it cannot follow, if so.
  std::string leader;   // The address of another node that leads, if any.
  Epoch epoch = 0;

  bool operator==(const Outlook&) const = default;
};

// Feeds the log to a replica, and campaigns whenever there is no leader and the replica has it all.
class Follower {
 public:
  struct Setting {
    const Options& options;
    Courier courier;
    service::Replica& replica;
    Roll& roll;
    Uid store;
    Uid node;
    // On the loop. The route is missing if there is no leader, or its address is of no use.
    std::function<void(const Outlook&, Result<Route>)> on_outlook;
  };

  Follower(Setting setting, const Place& held);

  // Blocks until it has won. An error is why the store must be opened again, or is of no use.
  Result<std::shared_ptr<Leader>> run(GroupLog& log);

  void ask_for_head(std::uint64_t question);  // From any thread, as are the two below.
  void doubt_route() { route_is_doubted_ = true; }
  void wake() const { doorbell_.ring(); }

 private:
  struct Goal {
    std::uint64_t question = 0;
    std::uint64_t commits = 0;
  };

  void cut_off(const std::string& trouble);
  Result<> follow(const GroupState& state);
  void answer_questions(std::uint64_t question, const Place& head);
  void show(const Outlook& outlook, const std::string& secret = {});
  Result<Route> find_route(const Outlook& outlook, const std::string& secret);

  Setting setting_;
  LogReader reader_;
  Doorbell doorbell_;
  client::Keyring keyring_;
  std::atomic<std::uint64_t> question_ = 0;
  std::atomic<bool> route_is_doubted_ = false;
  std::deque<Goal> goals_;
  std::uint64_t answered_ = 0;
  bool is_level_ = false;     // It has reached a head that it read since it was last cut off.
  int failed_campaigns_ = 0;  // In a row.
  std::string refusal_;       // Why, once they are too many.
  std::optional<Outlook> shown_;
  Instant shown_at_;
};

}  // namespace sluice::replication
