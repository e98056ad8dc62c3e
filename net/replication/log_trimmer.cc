#include "net/replication/log_trimmer.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace sluice::replication {
namespace {

// While nothing is trimmed, the reports alone add to etcd's history.
constexpr std::int64_t revisions_between_compactions_max = 1000;

}  // namespace

void LogTrimmer::lead(Term term, const LogPosition& floor) {
  const std::scoped_lock guard(mutex_);
  term_ = term;
  floor_ = floor;
}

Term LogTrimmer::own_term() const {
  const std::scoped_lock guard(mutex_);
  return term_;
}

Result<> LogTrimmer::check_room(const LogPosition& head) const {
  const std::scoped_lock guard(mutex_);
  if (head.bytes - floor_.bytes < options_.log_bytes_max) return {};
  if (options_.accept_one_copy) return fail(Code::Unavailable, "the log in etcd is full for now");
  return fail(Code::Unavailable,
              fmt::format("the log in etcd is full, since only the leader holds it{}; start a "
                          "follower, or restart the leader with --accept-one-copy",
                          laggards_));
}

Result<> LogTrimmer::trim(GroupLog& log, const ProgressReporter& reporter) {
  const Term term = own_term();
  if (term == 0) return {};
  Result<GroupState> state = log.read_nodes();
  SLUICE_TRY(state);
  const NodeInfo own = reporter.info();
  std::erase_if(state->nodes, [&](const NodeReport& node) { return node.info.node == own.node; });
  const LogPosition floor = new_floor(*state, own);
  const bool trims = floor.commits > state->floor.commits;
  if (trims) SLUICE_TRY(log.trim(term, state->floor, floor));
  std::string laggards = describe_laggards(*state, own);
  {
    const std::scoped_lock guard(mutex_);
    if (term_ == term) floor_ = trims ? floor : state->floor;
    laggards_ = std::move(laggards);
  }
  if (!trims && state->revision - compacted_at_ < revisions_between_compactions_max) return {};
  // Deleting frees nothing until a compaction has passed the deletion.
  state = log.read_once();
  SLUICE_TRY(state);
  compacted_at_ = state->revision;
  Result<> compacted = log.etcd().compact(compacted_at_);
  const bool is_forbidden = !compacted && compacted.error().code == Code::Forbidden;
  if (std::exchange(may_compact_, !is_forbidden) && is_forbidden) {
    options_.log(service::Severity::Error,
                 "etcd does not let this node's user compact, and will fill up; give that user the "
                 "role root");
  }
  return compacted;
}

bool LogTrimmer::is_present(const NodeReport& node) {
  LastReport& known = last_reports_[node.info.node];
  if (known.written_at != node.written_at) known = {node.written_at, steady_now()};
  return steady_now() - known.noticed_at < absent_after;
}

// The lower of the two best copies. A third node that is there keeps what it needs too, up to half
// of the limit, since it would otherwise need a checkpoint for being a moment behind.
LogPosition LogTrimmer::new_floor(const GroupState& state, const NodeInfo& own) {
  const auto lower = [](const LogPosition& one, const LogPosition& other) {
    return one.commits < other.commits;
  };
  LogPosition second = options_.accept_one_copy ? own.held : state.floor;
  LogPosition needed = own.held;
  for (const NodeReport& node : state.nodes) {
    const NodeInfo& other = node.info;
    if (!other.copying) second = std::max(second, other.held, lower);
    const bool can_use_the_log = other.copying || !lower(other.held, state.floor);
    if (is_present(node) && can_use_the_log &&
        state.head.bytes - other.held.bytes < options_.log_bytes_max / 2) {
      needed = std::min(needed, other.held, lower);
    }
  }
  return std::min(second, needed, lower);
}

std::string LogTrimmer::describe_laggards(const GroupState& state, const NodeInfo& own) {
  std::string names;
  for (const NodeReport& node : state.nodes) {
    if (!node.info.copying && node.info.held.commits >= own.held.commits) continue;
    names += fmt::format("{} {} is {}", names.empty() ? ":" : ",", node.info.address,
                         is_present(node) ? "behind" : "missing");
  }
  return state.nodes.empty() ? ": no follower has joined" : names;
}

}  // namespace sluice::replication
