#include "net/service/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "net/service/differences.h"
#include "net/service/parts.h"
#include "storage/loading.h"

namespace sluice::service {
namespace {

constexpr Duration backoff_min = std::chrono::milliseconds(50);
constexpr Duration backoff_max = std::chrono::seconds(2);
// A store that fails again sooner than this has not really recovered, and the backoff goes on.
constexpr Duration recovery_holds = std::chrono::seconds(10);

// Whether trying again is useless.
bool is_final(const Error& error) {
  return error.code == Code::Damaged || error.code == Code::Invalid;
}

}  // namespace

struct Supervisor::Loaded {
  std::unique_ptr<storage::Store> store;
  std::unique_ptr<Engine> engine;
};

Supervisor::Supervisor(Parts& parts, Alarms& alarms, ServiceOptions options)
    : parts_(parts), options_(std::move(options)), retry_alarm_(alarms, [this] { load(); }) {}

void Supervisor::start(Task on_ready) {
  on_ready_ = std::move(on_ready);
  load();
}

void Supervisor::load() {
  parts_.workers.run<Loaded>(
      Lane::Commit, [this] { return open_and_load(); },
      [this](Result<Loaded> result) { loaded(std::move(result)); });
}

// Off the loop.
Result<Supervisor::Loaded> Supervisor::open_and_load() const {
  auto store = options_.open_store();
  SLUICE_TRY(store);
  auto snapshot = (*store)->snapshot();
  SLUICE_TRY(snapshot);
  auto engine = std::make_unique<Engine>(
      EngineOptions{.store_id = (*store)->id(), .objects_max = options_.objects_max});
  const auto file = [&](ObjectPtr object) -> Result<> {
    if (parts_.workers.winding_down()) return sluice::fail(Code::Unavailable, "interrupted");
    engine->put({.object = std::move(object)});
    return {};
  };
  SLUICE_TRY(storage::load_objects(*snapshot, file));
  engine->skip_to(snapshot->head());
  return Loaded{std::move(*store), std::move(engine)};
}

void Supervisor::loaded(Result<Loaded> result) {
  if (state_ == State::Draining) return;
  if (result) {
    const Result<> continuous = check_continuity(*result->store);
    if (!continuous) result = tl::unexpected(continuous.error());
  }
  if (!result) {
    const bool starting = state_ == State::Starting;
    if ((starting && result.error().code != Code::Timeout) || is_final(result.error())) {
      return stop(tl::unexpected(result.error()));
    }
    if (std::exchange(failure_, result.error().message) != result.error().message) {
      log(starting ? Severity::Warning : Severity::Error,
          (starting ? "cannot start yet: " : "cannot recover yet: ") + failure_);
    }
    return retry_later(nullptr);
  }

  parts_.workers.give_store(std::move(result->store));
  parts_.meter.start(*result->engine);
  parts_.pipeline.start(std::move(result->engine));
  parts_.maintenance.start();
  parts_.watches.start();
  serving_ = true;
  loaded_at_ = parts_.alarms.now().steady;
  parts_.trend.start(loaded_at_);
  options_.group != nullptr ? parts_.replica.start() : take_charge();
}

void Supervisor::take_charge() {
  if ((state_ == State::Starting || options_.group != nullptr) &&
      !options_.first.operations.empty()) {
    const Key settings{Kind::Settings, {}, settings_name};
    const ObjectPtr stored = parts_.pipeline.engine().find(settings);
    const Result<Receipt> applied = parts_.pipeline.apply(options_.first, {});
    if (!applied) return fail(applied.error());
    const std::string changes =
        stored ? describe_differences(*stored, *parts_.pipeline.engine().find(settings)) : "";
    if (!changes.empty()) {
      log(Severity::Warning,
          "the flags and the config file change the stored settings: " + changes);
    }
  }
  // A disk that takes no write yet shows here, before the service has called itself ready.
  parts_.pipeline.advance();
  parts_.pipeline.after_durable([this](const Error* failure) {
    if (failure != nullptr || state_ == State::Draining) return;
    parts_.pipeline.set_advancing(true);
    become_ready();
    if (options_.on_lead) options_.on_lead();
  });
}

// Open watches and retrying clients rely on the store being the one that they know.
Result<> Supervisor::check_continuity(const storage::Store& store) const {
  if (state_ == State::Starting ||
      (store.id() == last_known_.store_id && store.head().revision >= last_known_.head)) {
    return {};
  }
  return sluice::fail(
      Code::Damaged,
      fmt::format("the data directory no longer holds store {} up to revision {}; check it with "
                  "`sluice store verify` before starting again",
                  to_string(last_known_.store_id), number(last_known_.head)));
}

void Supervisor::become_ready() {
  if (state_ == State::Ready) return;
  // A door judges "not ready" by the state at the time of the answer.
  parts_.pipeline.send_answers();
  state_ = State::Ready;
  if (on_ready_) return std::exchange(on_ready_, nullptr)();
  log(Severity::Info, fmt::format("recovered at revision {}", number(health().head)));
  parts_.waiters.look_again();
  parts_.claims.look_again();
}

void Supervisor::fail(const Error& cause) {
  if (!std::exchange(serving_, false)) return;
  last_known_ = health();
  failure_ = cause.message;
  parts_.meter.count_failure();
  parts_.maintenance.stop();
  parts_.watches.stop();
  std::shared_ptr<Engine> engine = parts_.pipeline.abandon(cause);
  parts_.replica.stop();
  const bool in_group = options_.group != nullptr;
  has_only_lost_the_lead_ =
      in_group && (cause.code == Code::Unavailable || cause.code == Code::Conflict);
  if (state_ == State::Draining && has_only_lost_the_lead_) return;
  if (state_ == State::Draining || (state_ == State::Starting && !in_group) || is_final(cause)) {
    return stop(tl::unexpected(cause));
  }
  if (state_ == State::Ready) state_ = State::Recovering;
  if (in_group) {
    // Another node can serve them.
    refuse_those_who_wait();
    parts_.watches.end_all(unavailable());
  }
  log(Severity::Error, "not ready until the store has recovered from: " + cause.message);
  if (parts_.alarms.now().steady - loaded_at_ >= recovery_holds) backoff_ = {};
  retry_later(std::move(engine));
}

void Supervisor::retry_later(std::shared_ptr<Engine> engine) {
  backoff_ = std::clamp(2 * backoff_, backoff_min, backoff_max);
  parts_.workers.wind_down([this, engine = std::move(engine)]() mutable {
    // Freeing either can take long, so a worker does it.
    parts_.workers.run<void>(
        Lane::Commit,
        [engine = std::move(engine),
         store = std::shared_ptr(parts_.workers.take_store())]() -> Result<> { return {}; },
        [this](const Result<>&) {
          if (!is_stopping()) retry_alarm_.set_in(backoff_);
        });
  });
}

void Supervisor::drain() {
  if (state_ == State::Recovering && !serving_ && !has_only_lost_the_lead_) {
    stop(sluice::fail(Code::Io, "stopped before the store had recovered from: " + failure_));
  } else {
    stop({});
  }
}

// The first error is the verdict. It may be called again while it drains.
void Supervisor::stop(const Result<>& result) {
  if (verdict_) verdict_ = result;
  if (is_stopping()) return;
  state_ = State::Draining;
  retry_alarm_.clear();
  parts_.pipeline.set_advancing(false);
  parts_.maintenance.stop();
  parts_.watches.stop();
  if (parts_.replica.follows()) parts_.replica.stop();
  refuse_those_who_wait();
  // Every accepted request is answered, or has started its read, before this is called.
  parts_.pipeline.after_durable(
      [this](const Error*) { parts_.workers.wind_down([this] { halt(); }); });
}

void Supervisor::refuse_those_who_wait() {
  parts_.waiters.wait_queue().refuse_all(unavailable());
  parts_.claims.wait_queue().refuse_all(unavailable());
}

void Supervisor::halt() {
  parts_.replica.stop();
  parts_.watches.end_all(unavailable());
  last_known_ = health();
  parts_.workers.run<void>(
      Lane::Commit,
      [store = std::shared_ptr(parts_.workers.take_store()),
       intact = std::exchange(serving_, false)] { return intact ? store->close() : Result<>(); },
      [this](const Result<>& closed) {
        state_ = State::Stopped;
        options_.on_stopped(verdict_ ? closed : verdict_);
      });
}

bool Supervisor::ready() const {
  return state_ == State::Ready && !parts_.replica.unready_reason();
}

bool Supervisor::has_copy() const { return serving_ && !is_stopping() && parts_.replica.follows(); }

Health Supervisor::health() const {
  Health health = last_known_;
  if (const storage::Store* const store = parts_.workers.store()) {
    health.store_id = store->id();
    health.head = store->head().revision;
    health.floor = store->floor().revision;
  }
  const std::optional<UnreadyReason> unready_reason = parts_.replica.unready_reason();
  health.state = unready_reason && state_ != State::Starting && !is_stopping()
                     ? unready_reason->state
                     : state_;
  health.reason = health.ready() ? "" : unavailable().message;
  health.role = parts_.replica.role();
  health.leader = parts_.replica.leader();
  return health;
}

Error Supervisor::unavailable() const {
  const auto because = [](std::string reason) {
    return Error{Code::Unavailable, std::move(reason)};
  };
  if (is_stopping()) return because("the server is shutting down");
  if (const auto unready_reason = parts_.replica.unready_reason())
    return because(unready_reason->reason);
  if (state_ == State::Starting) {
    return because("the server is starting" + (failure_.empty() ? "" : ": " + failure_));
  }
  return because((options_.group != nullptr ? "the node is recovering: "
                                            : "the server is recovering from a failed write: ") +
                 failure_);
}

void Supervisor::log(Severity severity, const std::string& line) const {
  if (options_.log) options_.log(severity, line);
}

}  // namespace sluice::service
