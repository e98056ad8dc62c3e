#include "net/replication/roll.h"

#include <fmt/core.h>

#include <algorithm>

#include "net/replication/pause.h"
#include "storage/seed.h"

namespace sluice::replication {
namespace {

constexpr Duration report_interval = std::chrono::seconds(1);
// Long enough for a restart, which should not cost a node a checkpoint.
constexpr Duration absent_after = std::chrono::seconds(10);
// While nothing is trimmed, the reports alone add to etcd's history.
constexpr std::int64_t revisions_between_compactions_max = 1000;

}  // namespace

Roll::Roll(const Options& options, std::string address)
    : options_(options),
      card_{.node = storage::random_uid(),
            .address = std::move(address),
            .secret = to_string(storage::random_uid())},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Card Roll::card() const {
  const std::scoped_lock guard(mutex_);
  return card_;
}

void Roll::enrol(const Charter& charter, Uid node, const Place& held, bool copying) {
  const std::scoped_lock guard(mutex_);
  charter_ = charter;
  card_.node = node;
  card_.held = held;
  card_.copying = copying;
}

void Roll::hold(const Place& held) {
  const std::scoped_lock guard(mutex_);
  card_.held = held;
}

void Roll::lead(Epoch epoch, const Place& floor) {
  const std::scoped_lock guard(mutex_);
  epoch_ = epoch;
  floor_ = floor;
}

Result<> Roll::check_room(const Place& head) const {
  const std::scoped_lock guard(mutex_);
  if (head.bytes - floor_.bytes < options_.log_bytes_max) return {};
  if (options_.accept_one_copy) return fail(Code::Unavailable, "the log in etcd is full for now");
  return fail(Code::Unavailable,
              fmt::format("the log in etcd is full, since only the leader holds it{}; start a "
                          "follower, or restart the leader with --accept-one-copy",
                          missing_));
}

void Roll::run(const std::stop_token& stop) {
  GroupLog log(options_, stop);
  for (; !stop.stop_requested(); pause(report_interval, stop)) {
    std::unique_lock guard(mutex_);
    const std::optional<Charter> charter = charter_;
    const Epoch epoch = epoch_;
    guard.unlock();
    // Whoever follows or leads tells of trouble with etcd, and the next round makes up for it.
    if (charter && report(log, *charter) && epoch != 0) std::ignore = trim(log, epoch);
  }
}

// An earlier node at this address has lost its disk, and with it all that it has reported.
Result<> Roll::report(GroupLog& log, const Charter& charter) {
  const std::scoped_lock guard(reporting_);
  const Card own = card();
  std::vector<Uid> replaced;
  if (!has_reported_) {
    const Result<GroupState> state = log.read_nodes();
    SLUICE_TRY(state);
    for (const auto& [other, written_at] : state->nodes) {
      if (other.address == own.address && other.node != own.node) replaced.push_back(other.node);
    }
  }
  const auto earlier_address = log.report(charter, own, replaced);
  SLUICE_TRY(earlier_address);
  if (*earlier_address && **earlier_address != own.address) note_other_address(**earlier_address);
  has_reported_ = true;
  return {};
}

// A node that first finds its card with another address has moved, unless that address comes back.
// Only the later of the two gives way, so the group goes on.
void Roll::note_other_address(const std::string& address) {
  if (!has_reported_) {
    moved_at_ = steady_now();
  } else if (moved_at_ && steady_now() - *moved_at_ < absent_after) {
    const std::scoped_lock guard(mutex_);
    original_ = address;
  }
}

Result<> Roll::check_unique() const {
  const std::scoped_lock guard(mutex_);
  if (original_.empty()) return {};
  return fail(
      Code::Invalid,
      fmt::format("the node at {} runs on a copy of this directory, so the group would take "
                  "the two for one; to add a node, start it with an empty directory",
                  original_));
}

Result<> Roll::trim(GroupLog& log, Epoch epoch) {
  Result<GroupState> state = log.read_nodes();
  SLUICE_TRY(state);
  const Card own = card();
  std::erase_if(state->nodes, [&](const NodeReport& node) { return node.card.node == own.node; });
  const Place floor = new_floor(*state, own);
  const bool trims = floor.commits > state->floor.commits;
  if (trims) SLUICE_TRY(log.trim(epoch, state->floor, floor));
  std::string missing = name_the_missing(*state, own);
  {
    const std::scoped_lock guard(mutex_);
    if (epoch_ == epoch) floor_ = trims ? floor : state->floor;
    missing_ = std::move(missing);
  }
  if (!trims && state->revision - compacted_at_ < revisions_between_compactions_max) return {};
  // Deleting frees nothing until a compaction has passed the deletion.
  state = log.read_once();
  SLUICE_TRY(state);
  compacted_at_ = state->revision;
  return log.etcd().compact(compacted_at_);
}

bool Roll::is_present(const NodeReport& node) {
  Presence& known = presence_[node.card.node];
  if (known.written_at != node.written_at) known = {node.written_at, steady_now()};
  return steady_now() - known.noticed_at < absent_after;
}

// The lower of the two best copies. A third node that is there keeps what it needs too, up to half
// of the limit, since it would otherwise need a checkpoint for being a moment behind.
Place Roll::new_floor(const GroupState& state, const Card& own) {
  const auto lower = [](const Place& one, const Place& other) {
    return one.commits < other.commits;
  };
  Place second = options_.accept_one_copy ? own.held : state.floor;
  Place needed = own.held;
  for (const NodeReport& node : state.nodes) {
    const Card& other = node.card;
    if (!other.copying) second = std::max(second, other.held, lower);
    const bool can_use_the_log = other.copying || !lower(other.held, state.floor);
    if (is_present(node) && can_use_the_log &&
        state.head.bytes - other.held.bytes < options_.log_bytes_max / 2) {
      needed = std::min(needed, other.held, lower);
    }
  }
  return std::min(second, needed, lower);
}

std::string Roll::name_the_missing(const GroupState& state, const Card& own) {
  std::string names;
  for (const NodeReport& node : state.nodes) {
    if (!node.card.copying && node.card.held.commits >= own.held.commits) continue;
    names += fmt::format("{} {} is {}", names.empty() ? ":" : ",", node.card.address,
                         is_present(node) ? "behind" : "missing");
  }
  return state.nodes.empty() ? ": no follower has joined" : names;
}

}  // namespace sluice::replication
