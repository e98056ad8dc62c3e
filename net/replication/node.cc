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

// The node's part in the group from one load of its store to that store's failure or close: first
// following, and then perhaps leading.
class Node::Participation {
 public:
  Participation(Node& node, service::Replica& replica)
      : node_(node),
        replica_(replica),
        poster_(node.loop_, stop_.get_token()),
        follower_({node.options_, poster_, replica, *node.reporter_, *node.trimmer_, node.store_id_,
                   node.node_id_,
                   [this](const LeaderView& view, const Result<LeaderRoute>& route) {
                     update_view(view, route);
                   }},
                  LogPosition::of(replica.head())),
        thread_([this] { run(); }) {}
  Participation(const Participation&) = delete;
  Participation& operator=(const Participation&) = delete;
  ~Participation() { stop(); }

  void stop() {
    stop_.request_stop();
    follower_.wake();
  }

  void join() {
    if (thread_.joinable()) thread_.join();
  }

  Follower& follower() { return follower_; }
  Leader& leader() const { return *leader_; }  // Requires that the replica has been told to lead.

  void report_readiness() {
    if (stop_.stop_requested() || !view_) return;
    const std::optional<UnreadyReason> now = unready_reason();
    if (now) follower_.refresh_route();
    std::string line = now ? "not ready: " + now->reason : "following " + view_->leader;
    if (line != logged_) node_.options_.log(now ? Severity::Warning : Severity::Info, line);
    logged_ = std::move(line);
    replica_.set_leader(view_->leader, now);
  }

 private:
  void run() {
    GroupLog log(node_.options_, poster_.stop());
    Result<std::shared_ptr<Leader>> won = follower_.run(log);
    if (!won) return give_up(won.error());
    leader_ = *won;
    poster_.post([this] {
      view_.reset();
      node_.upstream_.set_route({});
      node_.options_.log(Severity::Info, "leading the group");
    });
    give_up(leader_->keep_lead(log, poster_, replica_, *node_.reporter_));
    // Only a replica that has been stopped is sure to answer nothing more.
    poster_.await([](const Task&) {});
    node_.trimmer_->lead(0, {});
    leader_->resign(log);
  }

  void give_up(const Error& cause) {
    poster_.post([this, cause] { replica_.give_up(cause); });
  }

  void update_view(const LeaderView& view, const Result<LeaderRoute>& route) {
    view_ = view;
    no_route_ = route ? "" : ": " + route.error().message;
    node_.upstream_.set_route(route ? std::optional(*route) : std::nullopt);
    report_readiness();
  }

  std::optional<UnreadyReason> unready_reason() const {
    if (!view_->problem.empty()) return UnreadyReason{State::Recovering, view_->problem};
    if (view_->leader.empty())
      return UnreadyReason{State::Electing, "the group is electing a leader"};
    if (node_.upstream_.reaches_leader()) return std::nullopt;
    return UnreadyReason{State::Electing, fmt::format("it has no connection to the leader {}{}",
                                                      view_->leader, no_route_)};
  }

  Node& node_;
  service::Replica& replica_;
  std::stop_source stop_;
  LoopPoster poster_;
  Follower follower_;
  std::shared_ptr<Leader> leader_;

  // The loop's.
  std::optional<LeaderView> view_;  // While it follows.
  std::string no_route_;
  std::string logged_;

  std::jthread thread_;
};

Node::Node(Loop& loop, Options options)
    : loop_(loop), options_(std::move(options)), upstream_(loop, [this] { report_readiness(); }) {}

Node::~Node() = default;

std::string Node::advertise(std::string address) {
  etcd_check_ = std::make_unique<EtcdCheck>(options_);
  trimmer_ = std::make_unique<LogTrimmer>(options_);
  // A trim that fails is made up for after the next report.
  const auto trim = [&trimmer = *trimmer_](GroupLog& log, const ProgressReporter& reporter) {
    std::ignore = trimmer.trim(log, reporter);
  };
  reporter_ = std::make_unique<ProgressReporter>(options_, std::move(address), trim);
  return reporter_->info().secret;
}

Result<std::unique_ptr<storage::Store>> Node::open_store(const storage::StoreOptions& options) {
  if (participation_) participation_->join();  // Here, where waiting holds up nobody.
  Result<Joined> joined = join(options_, options, *reporter_, opening_.get_token());
  SLUICE_TRY(joined);
  etcd_check_->await_first_try();
  store_id_ = joined->store->id();
  node_id_ = joined->node;
  return std::move(joined->store);
}

void Node::start(service::Replica& replica) {
  participation_ = std::make_unique<Participation>(*this, replica);
}
void Node::stop() { participation_->stop(); }
void Node::report_readiness() { participation_->report_readiness(); }

service::AppendResult Node::append(const storage::JournalPosition& head, std::string_view entry) {
  return participation_->leader().append(LogPosition::of(head), entry);
}

Result<> Node::check_room(const storage::JournalPosition& head) const {
  return trimmer_->check_room(LogPosition::of(head));
}

void Node::ask_for_head(std::uint64_t question) {
  participation_->follower().ask_for_head(question);
}

}  // namespace sluice::replication
