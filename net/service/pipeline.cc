#include "net/service/pipeline.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/books/budget.h"
#include "engine/model/large_fields.h"

namespace sluice::service {
namespace {

// The engine's own work yields to requests after this many transactions, or this much work.
constexpr int slice_transactions_max = 16;
constexpr std::int64_t slice_work_max =
    WorkMeter::amount(Work::Change, 2 * limits::cascade_changes_max);
// A request waits for the commit that it joins, so the engine's own work must not make that large.
constexpr std::size_t own_changes_max = 4 * limits::cascade_changes_max;

// A loop or a disk that is this late may have kept renewals from being read or sent.
constexpr Duration loop_stall = std::chrono::milliseconds(250);
constexpr Duration disk_stall = std::chrono::seconds(1);
constexpr Duration grace_after_stall = std::chrono::seconds(1);

// What an answer that is held back counts toward the backlog, so that reads cannot pile up
// without end behind a disk that hangs.
constexpr std::size_t answer_bytes = 256;

// The buffers of a larger commit are freed rather than used again.
constexpr std::size_t spare_batch_bytes_max = 2 * limits::mib;

}  // namespace

// What has become of a commit.
struct Pipeline::Written {
  AppendOutcome outcome = AppendOutcome::Durable;
  Error cause;  // Unless it is durable.
};

// Off the loop. The group's log comes first, so that a node's store never holds what the group may
// lack.
Pipeline::Written Pipeline::write(Batch& batch, bool for_subscribers, Group* group,
                                  storage::Store& store) {
  if (const Result<> whole = make_whole(store, batch, for_subscribers); !whole) {
    return {AppendOutcome::NotSent, whole.error()};
  }
  const storage::JournalPosition head = store.head();
  const std::string entry = batch.commit.encode(head);
  const auto [outcome, reason] = group != nullptr ? group->append(head, entry) : AppendResult{};
  if (outcome == AppendOutcome::NotSent) return {outcome, {Code::Unavailable, reason}};
  if (outcome == AppendOutcome::InDoubt) return {outcome, {Code::OutcomeUnknown, reason}};
  const Result<> stored = store.append(std::span(&entry, 1));
  if (!stored) return {AppendOutcome::InDoubt, stored.error()};
  return {};
}

Pipeline::Pipeline(Executor& executor, Alarms& alarms, Workers& workers, Group* group,
                   std::size_t backlog_bytes_max, Hooks hooks)
    : executor_(executor),
      workers_(workers),
      group_(group),
      backlog_bytes_max_(backlog_bytes_max),
      hooks_(std::move(hooks)),
      deadline_(alarms, [this] { schedule_turn(); }) {}

void Pipeline::start(std::unique_ptr<Engine> engine) {
  engine_ = std::move(engine);
  applied_ = durable_ = engine_->head();
  advance_expected_ = executor_.now().steady;
}

void Pipeline::set_advancing(bool advancing) {
  advancing_ = advancing;
  schedule_turn();
}

std::unique_ptr<Engine> Pipeline::abandon(const Error& cause) {
  advancing_ = held_back_ = false;
  deadline_.clear();
  open_ = std::make_shared<Batch>();
  // A leader knows what it has never sent to its log.
  const bool rest_is_void = std::exchange(lease_end_, std::nullopt) && !writing_;
  writing_.reset();
  applied_ = durable_;
  for (Pending& pending : pending_) {
    const bool is_void = rest_is_void && pending.revision > durable_;
    const Error why{is_void ? Code::Unavailable : Code::OutcomeUnknown, cause.message};
    pending = {durable_, [then = std::move(pending.then), why](const Error*) { then(&why); }};
  }
  schedule_turn();
  return std::move(engine_);
}

void Pipeline::extend_lease(Instant until) {
  if (!holds_lease()) spare_claims();
  lease_end_ = until;
  schedule_turn();
}

bool Pipeline::holds_lease() const { return !lease_end_ || executor_.now().steady < *lease_end_; }

void Pipeline::announce(const std::shared_ptr<const Batch>& batch) {
  applied_ = durable_ = batch->commit.last();
  hooks_.on_applied(batch->changes);
  hooks_.on_durable(batch);
  weigh_backlog();
}

tl::unexpected<Error> Pipeline::lost(const Error& cause, bool was_write) {
  if (cause.code == Code::Unavailable) return tl::unexpected(cause);
  if (!was_write) return fail(Code::Unavailable, "the store has failed: " + cause.message);
  return fail(Code::OutcomeUnknown, "the write may or may not have happened: " + cause.message);
}

Result<Receipt> Pipeline::apply(const Transaction& transaction, const storage::Origin& origin,
                                const Author& author) {
  const Now now = executor_.now();
  Result<Outcome> outcome = engine_->apply(transaction, now, author);
  SLUICE_TRY(outcome);
  if (transaction.dry_run) {
    return Receipt{applied_, std::move(outcome->results), std::move(outcome->changes)};
  }
  record(outcome->changes, now.wall, origin, outcome->results);
  return Receipt{applied_, std::move(outcome->results)};
}

void Pipeline::after_durable(std::function<void(const Error*)> then) {
  pending_.push_back({applied_, std::move(then)});
  schedule_turn();
}

void Pipeline::read_large_fields(LightObjects places, std::function<void(const Error&)> on_error) {
  std::size_t bytes = 0;
  for (const ObjectPtr* const place : places) bytes += large_bytes_on_disk(**place);
  reading_bytes_ += bytes;
  reads_ += places.size();
  if (!congested_) weigh_backlog();
  const auto is_whole = std::make_shared<bool>(false);
  pending_.back().is_whole = is_whole;
  workers_.run<void>(
      Lane::Commit,
      [store = workers_.store(), places = std::move(places)] { return make_whole(*store, places); },
      [this, bytes, is_whole, on_error = std::move(on_error)](const Result<>& read) {
        reading_bytes_ -= bytes;
        *is_whole = true;
        schedule_turn();
        if (read) return;
        on_error({Code::Unavailable, read.error().message});
        // Only a follower meets that, for a unit that has changed again.
        if (read.error().code != Code::Expired) hooks_.on_failure(read.error());
      });
}

void Pipeline::hold_back(bool held) {
  if (std::exchange(held_back_, held) != held) schedule_turn();
}

void Pipeline::limit_own_bytes(std::size_t bytes) {
  if (std::exchange(own_bytes_left_, bytes) == 0) schedule_turn();
}

void Pipeline::schedule_turn() {
  if (std::exchange(turn_scheduled_, true)) return;
  executor_.defer([this] { turn(); });
}

bool Pipeline::may_advance() const {
  const bool is_ahead_of_the_disk = writing_ && own_changes_ >= own_changes_max;
  return advancing_ && !congested_ && !is_ahead_of_the_disk && own_bytes_left_ > 0 && holds_lease();
}

void Pipeline::turn() {
  if (may_advance()) advance();
  if (advancing_) hooks_.on_turn();
  hand_over();
  // What the calls below bring in gets a turn of its own.
  turn_scheduled_ = false;
  send_answers();
  weigh_backlog();

  std::optional<Instant> next;
  if (may_advance()) next = engine_->next_deadline();
  if (next) {
    const Instant now = executor_.now().steady;
    advance_expected_ = std::max(*next, now);
    if (*next <= now) {
      next.reset();
      schedule_turn();
    }
  }
  deadline_.set(next);
}

void Pipeline::advance() {
  const Now now = executor_.now();
  const auto is_due = [&] {
    return engine_->next_deadline().value_or(Instant::max()) <= now.steady;
  };
  if (!is_due()) return;
  if (now.steady - advance_expected_ > loop_stall ||
      (writing_ && now.steady - writing_since_ > disk_stall)) {
    spare_claims();
  }
  const std::int64_t work_max = engine_->work() + slice_work_max;
  for (int count = 0;
       count < slice_transactions_max && engine_->work() < work_max && !congested_ && is_due();
       ++count) {
    std::vector<Change> changes = engine_->advance(now);
    // It may have spent a whole budget on a search.
    if (changes.empty()) return;
    own_changes_ += changes.size();
    const std::size_t bytes_before = open_->commit.bytes();
    record(changes, now.wall, {}, {});
    own_bytes_left_ -= std::min(own_bytes_left_, open_->commit.bytes() - bytes_before);
  }
}

void Pipeline::record(std::vector<Change>& changes, Timestamp time, const storage::Origin& origin,
                      std::span<const OperationResult> results) {
  if (changes.empty()) return;
  open_->commit.add(changes, time, origin, results);
  applied_ = changes.back().revision();
  hooks_.on_recorded(origin, changes);
  hooks_.on_applied(changes);
  std::ranges::move(changes, std::back_inserter(open_->changes));
  open_->transaction_ends.push_back(open_->changes.size());
  if (!congested_) weigh_backlog();
  schedule_turn();
}

void Pipeline::hand_over() {
  if (writing_ || open_->commit.empty()) return;
  writing_ = std::exchange(open_, spare_ ? std::move(spare_) : std::make_shared<Batch>());
  writing_since_ = executor_.now().steady;
  writing_bytes_ = writing_->commit.bytes();
  if (std::exchange(own_changes_, 0) >= own_changes_max) schedule_turn();
  workers_.run<Written>(
      Lane::Commit,
      [store = workers_.store(), group = group_, batch = writing_.get(), &executor = executor_,
       for_subscribers = hooks_.publishes_whole_units()] {
        const Instant begun = executor.now().steady;
        Result<Written> result = write(*batch, for_subscribers, group, *store);
        batch->write_time = executor.now().steady - begun;
        return result;
      },
      [this, batch = writing_](const Result<Written>& result) { written(batch, *result); });
}

void Pipeline::written(const std::shared_ptr<Batch>& batch, const Written& result) {
  if (batch != writing_) return;  // Abandoned meanwhile.
  // A commit that is in doubt stays, so that abandon() knows of it.
  if (result.outcome != AppendOutcome::InDoubt) writing_.reset();
  if (result.outcome != AppendOutcome::Durable) return hooks_.on_failure(result.cause);

  durable_ = batch->commit.last();
  if (executor_.now().steady - writing_since_ > disk_stall) spare_claims();
  hand_over();  // First, so that the disk works while the loop tells everyone.
  hooks_.on_durable(batch);
  send_answers();
  if (congested_) schedule_turn();

  if (batch.use_count() == 1 && batch->commit.bytes() <= spare_batch_bytes_max) {
    batch->commit.clear();
    batch->changes.clear();
    batch->transaction_ends.clear();
    spare_ = batch;
  }
}

void Pipeline::send_answers() {
  // Each of these was worked out before now, so the lease covers it.
  if (!holds_lease()) return;
  // Counted first, so that a caller who asks again from each answer cannot keep the loop here.
  for (std::size_t left = pending_.size(); left > 0; --left) {
    if (pending_.empty() || pending_.front().revision > durable_) return;
    if (pending_.front().is_whole && !*pending_.front().is_whole) return;
    const std::function<void(const Error*)> then = std::move(pending_.front().then);
    pending_.pop_front();
    then(nullptr);
  }
}

std::size_t Pipeline::backlog_bytes() const {
  return open_->commit.bytes() + (writing_ ? writing_bytes_ : 0) + reading_bytes_ +
         pending_.size() * answer_bytes;
}

Duration Pipeline::commit_age() const {
  return writing_ ? executor_.now().steady - writing_since_ : Duration{};
}

void Pipeline::weigh_backlog() {
  const bool was_congested =
      std::exchange(congested_, held_back_ || backlog_bytes() >= backlog_bytes_max_);
  if (!was_congested || congested_) return;
  if (engine_) spare_claims();
  hooks_.on_relief();
}

void Pipeline::spare_claims() {
  engine_->extend_claims_to(executor_.now().steady + grace_after_stall);
}

}  // namespace sluice::service
