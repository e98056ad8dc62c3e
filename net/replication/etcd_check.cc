#include "net/replication/etcd_check.h"

#include <fmt/core.h>

#include <charconv>
#include <map>
#include <numeric>

#include "engine/model/syntax.h"
#include "net/replication/group_log.h"
#include "net/replication/pause.h"

namespace sluice::replication {
namespace {

constexpr Duration first_try_timeout = std::chrono::seconds(3);
constexpr Duration try_interval = std::chrono::seconds(1);
// A member saves its snapshot in the background.
constexpr Duration snapshot_poll_interval = std::chrono::milliseconds(100);
constexpr int snapshot_polls_max = 10;

// The rest of the line of Prometheus' text that starts so, or nothing.
std::string_view rest_of_line(std::string_view text, std::string_view start) {
  while (!text.empty()) {
    std::string_view line = take_until(text, '\n');
    if (take_prefix(line, start)) return line;
  }
  return {};
}

double sample_in(std::string_view text, const std::string& name) {
  const std::string_view number = rest_of_line(text, name + ' ');
  double value = 0;
  std::from_chars(number.data(), number.data() + number.size(), value);
  return value;
}

// From a member's metrics. What those lack is zero, and causes no warning.
struct MemberFigures {
  double started_at = 0;
  double entries = 0;
  double snapshots = 0;
  double quota_bytes = 0;
  bool keeps_entries_until_snapshot = false;  // From 3.6 on, a member drops them earlier.

  static MemberFigures of(const std::string& metrics) {
    std::string_view version = rest_of_line(metrics, "etcd_server_version{server_version=\"3.");
    return {sample_in(metrics, "process_start_time_seconds"),
            sample_in(metrics, "etcd_server_proposals_applied_total"),
            sample_in(metrics, "etcd_snap_fsync_duration_seconds_count"),
            sample_in(metrics, "etcd_server_quota_backend_bytes"),
            parse_integer(take_digits(version)).value_or(6) < 6};
  }
};

class MemberChecks {
 public:
  MemberChecks(const Options& options, std::stop_token stop)
      : options_(options), stop_(std::move(stop)), unchecked_(options.etcd.size()) {
    std::iota(unchecked_.begin(), unchecked_.end(), 0);
  }

  bool are_done() const { return unchecked_.empty(); }

  // etcd does not tell its --snapshot-count, which may come from a flag, a variable or a file. So
  // it is given one entry more than that should be, and must then have made a snapshot.
  void check_those_that_answer() {
    std::map<std::size_t, Result<MemberFigures>> before;
    for (const std::size_t member : unchecked_) {
      if (GroupLog(options_, stop_, member).read_once()) before[member] = figures_of(member);
    }
    if (before.empty()) return;
    GroupLog log(options_, stop_, before.begin()->first);
    if (!log.write_nothing(snapshot_count_max + 1)) return;
    snapshot_polls_ = 0;
    for (const auto& [member, figures] : before) {
      if (figures) {
        check_snapshots(member, *figures);
        check_quota(member, *figures);
      } else if (!stop_.stop_requested()) {
        warn(member,
             "gives no /metrics at that URL, so its --snapshot-count and its quota go unchecked");
      }
      check_client_authentication(member);
      std::erase(unchecked_, member);
    }
  }

 private:
  Result<MemberFigures> figures_of(std::size_t member) const {
    return Etcd(options_, stop_, member).metrics().map(MemberFigures::of);
  }

  void check_snapshots(std::size_t member, const MemberFigures& before) {
    if (!before.keeps_entries_until_snapshot) return;
    for (;; pause(snapshot_poll_interval, stop_)) {
      const Result<MemberFigures> now = figures_of(member);
      if (!now || now->started_at != before.started_at || now->snapshots > before.snapshots) return;
      if (++snapshot_polls_ <= snapshot_polls_max) continue;
      if (now->entries - before.entries <= snapshot_count_max) return;  // It lags.
      return warn(member, fmt::format("keeps too many writes in memory, and may grow by gigabytes; "
                                      "start it with --snapshot-count {}",
                                      snapshot_count_max));
    }
  }

  // Its file holds the log, and what has been trimmed and not yet compacted.
  void check_quota(std::size_t member, const MemberFigures& figures) const {
    const double needed = 2 * static_cast<double>(options_.log_bytes_max);
    if (figures.quota_bytes <= 0 || figures.quota_bytes >= needed) return;
    warn(member,
         "may fill up before the log does; make its --quota-backend-bytes at least twice "
         "--max-etcd-log");
  }

  void check_client_authentication(std::size_t member) const {
    Options anonymous = options_;
    anonymous.etcd_tls = {.ca_file = options_.etcd_tls.ca_file};
    anonymous.etcd_login = nullptr;
    if (!GroupLog(anonymous, stop_, member).read_once()) return;
    warn(member,
         "asks for no client certificate or password, so whoever can reach it, as any user of its "
         "machine can, can act as an admin; give it TLS, and --client-cert-auth or `etcdctl auth "
         "enable`");
  }

  void warn(std::size_t member, std::string_view what) const {
    options_.log(service::Severity::Warning,
                 fmt::format("etcd at {} {}", to_string(options_.etcd[member]), what));
  }

  const Options& options_;
  std::stop_token stop_;
  std::vector<std::size_t> unchecked_;
  int snapshot_polls_ = 0;  // Since the entries were written, at all members.
};

}  // namespace

EtcdCheck::EtcdCheck(const Options& options)
    : thread_([this, &options](const std::stop_token& stop) {
        MemberChecks checks(options, stop);
        checks.check_those_that_answer();
        tried_.set_value();
        while (!checks.are_done() && !stop.stop_requested()) {
          pause(try_interval, stop);
          checks.check_those_that_answer();
        }
      }) {}

void EtcdCheck::await_first_try() const {
  first_try_.wait_for(started_at_ + first_try_timeout - steady_now());
}

}  // namespace sluice::replication
