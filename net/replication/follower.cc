#include "net/replication/follower.h"

#include "net/replication/join.h"
#include "net/replication/pause.h"

namespace sluice::replication {
namespace {

// Also how soon it notices that etcd has gone.
constexpr std::chrono::milliseconds look_interval(500);
constexpr Duration retry_after_failure = std::chrono::milliseconds(100);
// etcd takes up to two seconds to replace its own leader, which should not end every watch.
constexpr Duration cut_off_after = std::chrono::milliseconds(2500);
constexpr int failed_campaigns_max = 3;

}  // namespace

Follower::Follower(Setting setting, const Place& held)
    : setting_(std::move(setting)), reader_(held), doorbell_(setting_.courier.stop()) {}

void Follower::ask_for_head(std::uint64_t question) {
  question_ = question;
  wake();
}

Result<std::shared_ptr<Leader>> Follower::run(GroupLog& log) {
  const std::stop_token& stop = setting_.courier.stop();
  Instant read_at;
  for (bool has_rung = true; !stop.stop_requested();) {
    const std::uint64_t question = question_;
    const Result<GroupState> state = log.read_pieces(reader_.next());
    if (!state && state.error().code == Code::Invalid) return tl::unexpected(state.error());
    if (!state) {
      if (steady_now() - read_at > cut_off_after) cut_off(state.error().message);
      pause(retry_after_failure, stop);
      continue;
    }
    read_at = steady_now();
    if (!std::exchange(has_rung, true) && state->head != reader_.place()) doorbell_.distrust();
    SLUICE_TRY(follow(*state));
    if (stop.stop_requested()) break;
    answer_questions(question, state->head);

    // A key with this node's name is left from an earlier run, and goes with its lease.
    const bool is_own = state->leader.address == setting_.roll.card().address;
    if (state->epoch != 0) refusal_.clear();
    show({is_level_ ? refusal_ : "it is catching up with the log",
          is_own ? "" : state->leader.address, state->epoch},
         state->leader.secret);
    if (reader_.place() != state->head) continue;
    if (state->epoch == 0) {
      auto won = Leader::campaign(setting_.options, log, setting_.roll, stop);
      if (won && *won) {
        setting_.roll.lead((*won)->epoch(), state->floor);
        return won;
      }
      // As when etcd is full: it reads, and writes nothing.
      failed_campaigns_ = won ? 0 : failed_campaigns_ + 1;
      if (failed_campaigns_ >= failed_campaigns_max) refusal_ = won.error().message;
    }
    has_rung = doorbell_.wait(log, look_interval);
  }
  return fail(Code::Unavailable, "the node has stopped");
}

void Follower::cut_off(const std::string& trouble) {
  is_level_ = false;
  show({trouble});
}

Result<> Follower::follow(const GroupState& state) {
  SLUICE_TRY(setting_.roll.check_unique());
  SLUICE_TRY(check_same_store(setting_.options, state, setting_.store));
  if (reader_.place().commits < state.floor.commits) {
    return fail(Code::Unavailable, "the log in etcd has been trimmed past this node");
  }
  Result<std::vector<std::string>> entries = reader_.take(state);
  SLUICE_TRY(entries);
  if (!entries->empty()) {
    setting_.courier.await(
        [&replica = setting_.replica, entries = *std::move(entries)](Task done) mutable {
          replica.follow(std::move(entries), std::move(done));
        },
        stall_max, [this] { cut_off("its disk has stalled"); });
  }
  if (!setting_.courier.stop().stop_requested()) {
    setting_.roll.enrol(*state.charter, setting_.node, reader_.place());
  }
  return {};
}

// `head` was read after the question was asked.
void Follower::answer_questions(std::uint64_t question, const Place& head) {
  if (goals_.empty() || goals_.back().question != question)
    goals_.push_back({question, head.commits});
  for (; !goals_.empty() && goals_.front().commits <= reader_.place().commits; goals_.pop_front()) {
    is_level_ = true;
    if (std::exchange(answered_, goals_.front().question) == goals_.front().question) continue;
    setting_.courier.post(
        [&replica = setting_.replica, last = answered_] { replica.caught_up(last); });
  }
}

// While the leader cannot be reached, its name and the certificates are looked up again.
void Follower::show(const Outlook& outlook, const std::string& secret) {
  if (shown_ == outlook &&
      (steady_now() - shown_at_ < look_interval || !route_is_doubted_.exchange(false))) {
    return;
  }
  shown_ = outlook;
  shown_at_ = steady_now();
  setting_.courier.post([on_outlook = setting_.on_outlook, outlook,
                         route = find_route(outlook, secret)] { on_outlook(outlook, route); });
}

Result<Route> Follower::find_route(const Outlook& outlook, const std::string& secret) {
  const Result<Address> address = parse_address(outlook.leader);
  SLUICE_TRY(address);
  const auto ways = resolve(*address);
  SLUICE_TRY(ways);
  Route route{outlook.epoch, secret, address->host, *ways};
  if (const auto& files = setting_.options.node_tls) {
    SLUICE_TRY(keyring_.refresh(*files));
    route.tls = keyring_.context();
  }
  return route;
}

}  // namespace sluice::replication
