#include "net/replication/node.h"

#include <fmt/core.h>

#include <thread>

#include "net/replication/etcd_check.h"
#include "net/replication/follower.h"
#include "net/replication/join.h"

namespace sluice::replication {

using service::Severity;
using service::State;
using service::UnreadyReason;

// The time from one load of the store to its failure or its close: first following, and then
// perhaps leading.
class Node::Stint {
 public:
  Stint(Node& node, service::Replica& replica)
      : node_(node),
        replica_(replica),
        courier_(node.loop_, stop_.get_token()),
        follower_(
            {node.options_, courier_, replica, *node.roll_, node.store_id_, node.node_id_,
             [this](const Outlook& outlook, const Result<Route>& route) { look(outlook, route); }},
            Place::of(replica.head())),
        thread_([this] { run(); }) {}
  Stint(const Stint&) = delete;
  Stint& operator=(const Stint&) = delete;
  ~Stint() { stop(); }

  void stop() {
    stop_.request_stop();
    follower_.wake();
  }

  void join() {
    if (thread_.joinable()) thread_.join();
  }

  Follower& follower() { return follower_; }
  Leader& leader() const { return *leader_; }  // Requires that the replica has been told to lead.

  void show_standing() {
    if (stop_.stop_requested() || !outlook_) return;
    const std::optional<UnreadyReason> now = unready_reason();
    if (now) follower_.doubt_route();
    std::string line = now ? "not ready: " + now->reason : "following " + outlook_->leader;
    if (line != logged_) node_.options_.log(now ? Severity::Warning : Severity::Info, line);
    logged_ = std::move(line);
    replica_.set_leader(outlook_->leader, now);
  }

 private:
  void run() {
    GroupLog log(node_.options_, courier_.stop());
    Result<std::shared_ptr<Leader>> won = follower_.run(log);
    if (!won) return give_up(won.error());
    leader_ = *won;
    courier_.post([this] {
      outlook_.reset();
      node_.upstream_.lead_to({});
      node_.options_.log(Severity::Info, "leading the group");
    });
    give_up(leader_->keep(log, courier_, replica_, *node_.roll_));
    // Only a replica that has been stopped is sure to answer nothing more.
    courier_.await([](const Task&) {});
    node_.roll_->lead(0, {});
    leader_->resign(log);
  }

  void give_up(const Error& cause) {
    courier_.post([this, cause] { replica_.give_up(cause); });
  }

  void look(const Outlook& outlook, const Result<Route>& route) {
    outlook_ = outlook;
    no_route_ = route ? "" : ": " + route.error().message;
    node_.upstream_.lead_to(route ? std::optional(*route) : std::nullopt);
    show_standing();
  }

  std::optional<UnreadyReason> unready_reason() const {
    if (!outlook_->trouble.empty()) return UnreadyReason{State::Recovering, outlook_->trouble};
    if (outlook_->leader.empty())
      return UnreadyReason{State::Electing, "the group is electing a leader"};
    if (node_.upstream_.reaches_leader()) return std::nullopt;
    return UnreadyReason{State::Electing, fmt::format("it has no connection to the leader {}{}",
                                                      outlook_->leader, no_route_)};
  }

  Node& node_;
  service::Replica& replica_;
  std::stop_source stop_;
  Courier courier_;
  Follower follower_;
  std::shared_ptr<Leader> leader_;

  // The loop's.
  std::optional<Outlook> outlook_;  // While it follows.
  std::string no_route_;
  std::string logged_;

  std::jthread thread_;
};

Node::Node(Loop& loop, Options options)
    : loop_(loop), options_(std::move(options)), upstream_(loop, [this] { show_standing(); }) {}

Node::~Node() = default;

std::string Node::settle_at(std::string address) {
  etcd_check_ = std::make_unique<EtcdCheck>(options_);
  roll_ = std::make_unique<Roll>(options_, std::move(address));
  return roll_->card().secret;
}

Result<std::unique_ptr<storage::Store>> Node::open_store(const storage::StoreOptions& options) {
  if (stint_) stint_->join();  // Here, where waiting holds up nobody.
  Result<Joined> joined = join(options_, options, *roll_, opening_.get_token());
  SLUICE_TRY(joined);
  etcd_check_->await_first_try();
  store_id_ = joined->store->id();
  node_id_ = joined->node;
  return std::move(joined->store);
}

void Node::start(service::Replica& replica) { stint_ = std::make_unique<Stint>(*this, replica); }
void Node::stop() { stint_->stop(); }
void Node::show_standing() { stint_->show_standing(); }

service::AppendResult Node::append(const storage::JournalPosition& head, std::string_view entry) {
  return stint_->leader().append(Place::of(head), entry);
}

Result<> Node::check_room(const storage::JournalPosition& head) const {
  return roll_->check_room(Place::of(head));
}

void Node::ask_for_head(std::uint64_t question) { stint_->follower().ask_for_head(question); }

}  // namespace sluice::replication
