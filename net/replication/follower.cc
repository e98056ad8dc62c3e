#include "net/replication/follower.h"

#include "net/replication/join.h"
#include "net/replication/pause.h"

namespace sluice::replication {
namespace {

// Also how soon it notices that etcd has gone.
constexpr std::chrono::milliseconds poll_interval(500);
constexpr Duration retry_after_failure = std::chrono::milliseconds(100);
// etcd takes up to two seconds to replace its own leader, which should not end every watch.
constexpr Duration cut_off_after = std::chrono::milliseconds(2500);
constexpr int failed_campaigns_max = 3;

}  // namespace

Follower::Follower(Context context, const LogPosition& held)
    : context_(std::move(context)), reader_(held), head_watch_(context_.poster.stop()) {}

void Follower::ask_for_head(std::uint64_t question) {
  question_ = question;
  wake();
}

Result<std::shared_ptr<Leader>> Follower::run(GroupLog& log) {
  const std::stop_token& stop = context_.poster.stop();
  Instant read_at;
  for (bool was_woken = true; !stop.stop_requested();) {
    const std::uint64_t question = question_;
    const Result<GroupState> state = log.read_pieces(reader_.next());
    if (!state && state.error().code == Code::Invalid) return tl::unexpected(state.error());
    if (!state) {
      if (steady_now() - read_at > cut_off_after) cut_off(state.error().message);
      pause(retry_after_failure, stop);
      continue;
    }
    read_at = steady_now();
    if (!std::exchange(was_woken, true) && state->head != reader_.position())
      head_watch_.reconnect();
    SLUICE_TRY(follow(*state));
    if (stop.stop_requested()) break;
    answer_questions(question, state->head);

    // A key with this node's name is left from an earlier run, and goes with its lease.
    const bool is_own = state->leader.address == context_.reporter.info().address;
    if (state->term != 0) refusal_.clear();
    publish_view({is_caught_up_ ? refusal_ : "it is catching up with the log",
                  is_own ? "" : state->leader.address, state->term},
                 state->leader.secret);
    if (reader_.position() != state->head) continue;
    if (state->term == 0 && state->identity->format < storage::format_version) {
      if (!log.raise_format(*state->identity)) pause(retry_after_failure, stop);
      continue;
    }
    if (state->term == 0) {
      auto won = Leader::campaign(context_.options, log, context_.reporter, stop);
      if (won && *won) {
        context_.trimmer.lead((*won)->term(), state->floor);
        return won;
      }
      // As when etcd is full: it reads, and writes nothing.
      failed_campaigns_ = won ? 0 : failed_campaigns_ + 1;
      if (failed_campaigns_ >= failed_campaigns_max) refusal_ = won.error().message;
    }
    was_woken = head_watch_.wait(log, poll_interval);
  }
  return fail(Code::Unavailable, "the node has stopped");
}

void Follower::cut_off(const std::string& problem) {
  is_caught_up_ = false;
  publish_view({problem});
}

Result<> Follower::follow(const GroupState& state) {
  SLUICE_TRY(context_.reporter.check_unique());
  SLUICE_TRY(check_same_store(context_.options, state, context_.store));
  if (reader_.position().commits < state.floor.commits) {
    return fail(Code::Unavailable, "the log in etcd has been trimmed past this node");
  }
  Result<std::vector<std::string>> entries = reader_.take(state);
  SLUICE_TRY(entries);
  if (!entries->empty()) {
    context_.poster.await(
        [&replica = context_.replica, entries = *std::move(entries)](Task done) mutable {
          replica.follow(std::move(entries), std::move(done));
        },
        stall_max, [this] { cut_off("its disk has stalled"); });
  }
  if (!context_.poster.stop().stop_requested()) {
    context_.reporter.enroll(*state.identity, context_.node, reader_.position());
  }
  return {};
}

// `head` was read after the question was asked.
void Follower::answer_questions(std::uint64_t question, const LogPosition& head) {
  if (goals_.empty() || goals_.back().question != question)
    goals_.push_back({question, head.commits});
  for (; !goals_.empty() && goals_.front().commits <= reader_.position().commits;
       goals_.pop_front()) {
    is_caught_up_ = true;
    if (std::exchange(answered_, goals_.front().question) == goals_.front().question) continue;
    context_.poster.post(
        [&replica = context_.replica, last = answered_] { replica.caught_up(last); });
  }
}

// While the leader cannot be reached, its name and the certificates are looked up again.
void Follower::publish_view(const LeaderView& view, const std::string& secret) {
  if (published_ == view &&
      (steady_now() - published_at_ < poll_interval || !route_is_stale_.exchange(false))) {
    return;
  }
  published_ = view;
  published_at_ = steady_now();
  context_.poster.post([on_view = context_.on_view, view, route = find_route(view, secret)] {
    on_view(view, route);
  });
}

Result<LeaderRoute> Follower::find_route(const LeaderView& view, const std::string& secret) {
  const Result<Address> address = parse_address(view.leader);
  SLUICE_TRY(address);
  const auto socket_addresses = resolve(*address);
  SLUICE_TRY(socket_addresses);
  LeaderRoute route{view.term, secret, address->host, *socket_addresses};
  if (const auto& files = context_.options.node_tls) {
    SLUICE_TRY(keyring_.refresh(*files));
    route.tls = keyring_.context();
  }
  return route;
}

}  // namespace sluice::replication
