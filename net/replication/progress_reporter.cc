#include "net/replication/progress_reporter.h"

#include <fmt/core.h>

#include "net/replication/pause.h"
#include "storage/random_uid.h"

namespace sluice::replication {
namespace {

constexpr Duration report_interval = std::chrono::seconds(1);

}  // namespace

ProgressReporter::ProgressReporter(const Options& options, std::string address,
                                   AfterReport after_report)
    : options_(options),
      after_report_(std::move(after_report)),
      info_{.node = storage::random_uid(),
            .address = std::move(address),
            .secret = to_string(storage::random_uid())},
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

NodeInfo ProgressReporter::info() const {
  const std::scoped_lock guard(mutex_);
  return info_;
}

void ProgressReporter::enroll(const GroupIdentity& identity, Uid node, const LogPosition& held,
                              bool copying) {
  const std::scoped_lock guard(mutex_);
  identity_ = identity;
  info_.node = node;
  info_.held = held;
  info_.copying = copying;
}

void ProgressReporter::set_held(const LogPosition& held) {
  const std::scoped_lock guard(mutex_);
  info_.held = held;
}

void ProgressReporter::run(const std::stop_token& stop) {
  GroupLog log(options_, stop);
  for (; !stop.stop_requested(); pause(report_interval, stop)) {
    std::unique_lock guard(mutex_);
    const std::optional<GroupIdentity> identity = identity_;
    guard.unlock();
    // Whoever follows or leads logs problems with etcd, and the next round makes up for it.
    if (identity && report(log, *identity)) after_report_(log, *this);
  }
}

// An earlier node at this address has lost its disk, and with it all that it has reported.
Result<> ProgressReporter::report(GroupLog& log, const GroupIdentity& identity) {
  const std::scoped_lock guard(reporting_);
  const NodeInfo own = info();
  std::vector<Uid> replaced;
  if (!has_reported_) {
    const Result<GroupState> state = log.read_nodes();
    SLUICE_TRY(state);
    for (const auto& [other, written_at] : state->nodes) {
      if (other.address == own.address && other.node != own.node) replaced.push_back(other.node);
    }
  }
  const auto earlier_address = log.report(identity, own, replaced);
  SLUICE_TRY(earlier_address);
  if (*earlier_address && **earlier_address != own.address) note_other_address(**earlier_address);
  has_reported_ = true;
  return {};
}

// A node that first finds its own record with another address has moved, unless that address comes
// back. Only the later of the two gives way, so the group goes on.
void ProgressReporter::note_other_address(const std::string& address) {
  if (!has_reported_) {
    moved_at_ = steady_now();
  } else if (moved_at_ && steady_now() - *moved_at_ < absent_after) {
    const std::scoped_lock guard(mutex_);
    original_ = address;
  }
}

Result<> ProgressReporter::check_unique() const {
  const std::scoped_lock guard(mutex_);
  if (original_.empty()) return {};
  return fail(
      Code::Invalid,
      fmt::format("the node at {} runs on a copy of this directory, so the group would take "
                  "the two for one; to add a node, start it with an empty directory",
                  original_));
}

}  // namespace sluice::replication
