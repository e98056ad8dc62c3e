#include "net/replication/leader.h"

#include "net/replication/pause.h"
#include "storage/journal_entry.h"

namespace sluice::replication {
namespace {

using namespace std::chrono_literals;
using service::AppendOutcome;
using service::AppendResult;

// A dead leader is replaced after this, plus the half second in which etcd notices.
constexpr Duration lease_time = 3s;
constexpr Duration renewal_interval = 400ms;
constexpr Duration retry_delay = 50ms;

// etcd prolongs every lease when it elects a leader of its own, so ours is not given up the moment
// that it may have ended. An append gives up first, since it knows whether it was ever sent.
constexpr Duration append_overtime = 2s;
constexpr Duration lease_overtime = 3s;

// This is wanted most after a stop. If it fails, the lease runs out.
void revoke(const Options& options, GroupLog& log, std::int64_t lease) {
  std::ignore = Etcd(options, {}, log.etcd().member()).revoke(lease);
}

}  // namespace

Result<std::shared_ptr<Leader>> Leader::campaign(const Options& options, GroupLog& log,
                                                 ProgressReporter& reporter,
                                                 const std::stop_token& stop) {
  const Instant asked_at = steady_now();
  const Result<Lease> lease = log.etcd().grant(lease_time);
  SLUICE_TRY(lease);
  const Result<Term> term = log.campaign(reporter.info(), lease->id);
  if (!term) revoke(options, log, lease->id);  // It may have won without hearing of it.
  SLUICE_TRY(term);
  if (*term == 0) return nullptr;
  return std::make_shared<Leader>(options, *lease, asked_at, *term, log.etcd().member(), stop);
}

Leader::Leader(const Options& options, const Lease& lease, Instant asked_at, Term term,
               std::size_t live_member, const std::stop_token& stop)
    : options_(options),
      stop_(stop),
      lease_(lease.id),
      term_(term),
      worked_at_(steady_now()),
      appender_(options, stop, live_member) {
  note_renewal(asked_at, lease.time_to_live);
}

// etcd counts from when it got the request. A tenth is left for clocks that run at different rates.
void Leader::note_renewal(Instant asked_at, Duration time_to_live) {
  until_ = asked_at + time_to_live * 9 / 10;
}

Error Leader::keep_lead(GroupLog& log, const LoopPoster& poster, service::Replica& replica,
                        ProgressReporter& reporter) {
  for (Result<> renewed; !stop_.stop_requested(); renewed = renew(log)) {
    if (!renewed &&
        (renewed.error().code == Code::Conflict || steady_now() > until_.load() + lease_overtime)) {
      return renewed.error();
    }
    if (const Result<> unique = reporter.check_unique(); !unique) return unique.error();
    if (steady_now() - worked_at_.load() > stall_max) {
      return {Code::Unavailable, "the leader has been stalled for " + format_duration(stall_max)};
    }
    poster.post([this, &replica, &reporter, until = until_.load()] {
      worked_at_ = steady_now() - replica.commit_age();
      reporter.set_held(LogPosition::of(replica.head()));
      replica.lead(reporter.info().address, until);
    });
    pause(renewed ? renewal_interval : retry_delay, stop_);
  }
  return {Code::Unavailable, "the node has stopped"};
}

// etcd's leader renews leases without asking its quorum, so one that has been deposed unawares may
// do so too. A linearizable read in the same Raft term rules that out.
Result<> Leader::renew(GroupLog& log) {
  const Instant asked_at = steady_now();
  const Result<Lease> lease = log.etcd().keep_alive(lease_);
  SLUICE_TRY(lease);
  const Result<GroupState> state = log.read_once();
  SLUICE_TRY(state);
  if (state->term != term_) return fail(Code::Conflict, "the leader's lease in etcd has ended");
  if (state->raft_term != lease->raft_term || lease->time_to_live <= Duration{}) {
    return fail(Code::Unavailable, "etcd has not renewed the leader's lease");
  }
  note_renewal(asked_at, lease->time_to_live);
  return {};
}

void Leader::resign(GroupLog& log) const { revoke(options_, log, lease_); }

AppendResult Leader::append(const LogPosition& head, std::string_view entry) {
  const LogPosition next = LogPosition::of(storage::unpack_header(entry).value().end);
  const std::vector<Piece> pieces = GroupLog::cut(next.commits, entry);
  for (auto earlier = std::span(pieces).first(pieces.size() - 1); !earlier.empty();) {
    const auto some = earlier.first(std::min(earlier.size(), Etcd::parallel_txns_max));
    const AppendResult staged = persist([&] { return appender_.stage(term_, head, some); });
    // They count for nothing without the last.
    if (staged.outcome != AppendOutcome::Durable) return {AppendOutcome::NotSent, staged.reason};
    earlier = earlier.subspan(some.size());
  }
  return persist([&] { return appender_.append(term_, head, next, pieces.back()); });
}

// A try that was not answered may land at any time, so only the same bytes are ever sent again.
AppendResult Leader::persist(const std::function<Result<>()>& write) {
  std::string logged;
  for (bool in_doubt = false;; pause(retry_delay, stop_)) {
    const Result<> tried = write();
    if (tried) return {};
    const Code code = tried.error().code;
    in_doubt = in_doubt || code == Code::OutcomeUnknown;
    if (code == Code::Conflict || stop_.stop_requested() ||
        steady_now() > until_.load() + append_overtime) {
      return {in_doubt ? AppendOutcome::InDoubt : AppendOutcome::NotSent, tried.error().message};
    }
    if (logged.empty()) options_.log(service::Severity::Warning, logged = tried.error().message);
  }
}

}  // namespace sluice::replication
