#include "tools/run/own_commands.h"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/books/missing_worker.h"
#include "engine/model/annotations.h"
#include "tools/cli/requests.h"
#include "tools/run/command_files.h"
#include "tools/run/notices.h"

namespace sluice::run {
namespace {

constexpr Duration pause_after_slot = std::chrono::seconds(1);
constexpr Duration tidy_interval = std::chrono::hours(1);
constexpr std::size_t answers_max = 1000;  // In one transaction.

class Dispatcher {
 public:
  Dispatcher(client::Client client, api::ServerStatus caller, const CommandFiles& files,
             const Signals& signals, std::size_t slots_max)
      : client_(std::move(client)),
        caller_(std::move(caller)),
        files_(files),
        signals_(signals),
        slots_max_(slots_max) {}

  // In a new slot, returns the unit that it is for. Otherwise empty, once the last slot has gone.
  Result<std::optional<Key>> run() {
    // A watch for each phase, so that an admission does not wait behind a long backlog's events.
    for (const Text& ns : cli::namespaces_to_list(caller_)) {
      for (const Phase phase : {Phase::Admitted, Phase::Pending}) unwatched_.emplace(ns, phase);
    }
    while (!is_stopping_ || !slots_.empty()) {
      Instant next = Instant::max();
      if (!is_stopping_) {
        if (std::optional<Key> unit = start_slots(next)) return unit;
        keep_watching(next);
        keep_tidy(next);
        answer_reports(next);
      }
      notices_.write_what_fits();
      client_.poll(std::clamp<Duration>(next - steady_now(), {}, tidy_interval),
                   signals_.descriptor());
      while (const std::optional<Signal> signal = signals_.take()) {
        if (asks_to_end(signal->number)) stop();
      }
      reap_slots();
    }
    if (failure_) return tl::unexpected(*failure_);
    return std::nullopt;
  }

 private:
  Filter own_units_in(const Text& ns) const {
    return {.kind = Kind::Unit, .ns = ns, .fields = {{Field::Owner, caller_.identity}}};
  }

  std::optional<Key> start_slots(Instant& next) {
    for (auto& [unit, not_before] : to_claim_) {
      if (slots_.size() >= slots_max_) break;
      if (slots_.contains(unit)) continue;
      if (not_before <= steady_now()) {
        not_before = steady_now() + pause_after_slot;
        const Result<pid_t> slot = fork_slot();
        if (slot && *slot == 0) return unit;
        if (slot) slots_[unit] = *slot;
        if (!slot) notices_.add("sluice: " + slot.error().message);
      }
      next = std::min(next, not_before);
    }
    return std::nullopt;
  }

  void reap_slots() {
    for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) > 0;) {
      std::erase_if(slots_, [&](const auto& slot) { return slot.second == ended; });
    }
  }

  void stop() {
    if (!std::exchange(is_stopping_, true) && !slots_.empty()) {
      notices_.add("sluice: stopping the running commands, which are queued again");
    }
    for (const auto& [unit, slot] : slots_) kill(slot, stop_signal);
  }

  void keep_watching(Instant& next) {
    if (unwatched_.empty()) return;
    next = std::min(next, watch_at_);
    if (steady_now() < watch_at_) return;
    for (const auto& [ns, phase] : std::exchange(unwatched_, {})) watch(ns, phase);
  }

  void watch(const Text& ns, Phase phase) {
    const auto is_in_it = [&](const auto& entry) { return ns.empty() || entry.first.ns == ns; };
    if (phase == Phase::Admitted) {
      std::erase_if(to_claim_, is_in_it);
    } else {
      std::erase_if(to_answer_, is_in_it);
    }
    api::Watch request{.filter = own_units_in(ns), .snapshot = true, .whole_objects = true};
    request.filter.fields.push_back({Field::Phase, to_string(phase)});
    client::WatchHandlers handlers;
    handlers.on_events = [this, phase](std::span<const client::Event> events) {
      for (const client::Event& event : events) {
        phase == Phase::Admitted ? on_admitted(event) : on_pending(event);
      }
    };
    handlers.on_end = [this, ns, phase](const Error& why) {
      unwatched_.emplace(ns, phase);
      watch_at_ = steady_now() + pause_after_slot;
      if (why.code != Code::Forbidden && why.code != Code::Unauthenticated) return;
      failure_ = why;
      stop();
    };
    client_.watch(std::move(request), std::move(handlers));
  }

  // Null if the unit has left the watch, or is no detached command.
  static ObjectPtr command_in(const client::Event& event) {
    if (event.sight == api::Sight::Left || event.sight == api::Sight::Deleted) return nullptr;
    const Result<ObjectPtr> unit = event.object();
    return unit && is_detached_command(**unit) ? *unit : nullptr;
  }

  void on_pending(const client::Event& event) {
    to_answer_.erase(event.key);
    const ObjectPtr unit = command_in(event);
    if (reports_missing_worker(unit.get())) to_answer_[event.key] = unit;
  }

  void on_admitted(const client::Event& event) {
    to_claim_.erase(event.key);
    const ObjectPtr unit = command_in(event);
    if (!unit || !is_claimable(*unit)) return;
    if (files_.has_command_of(*unit)) {
      to_claim_[event.key] = Instant{};
    } else {
      say_command_is_elsewhere(event.key, "left alone");
    }
  }

  // A command that cannot be run from here is suspended, or it would hold up the others for ever.
  void answer_reports(Instant& next) {
    if (to_answer_.empty() || is_answering_ || slots_.size() >= slots_max_) return;
    if (steady_now() < answer_at_) {
      next = std::min(next, answer_at_);
      return;
    }
    api::Transact request;
    for (const auto& [key, unit] : to_answer_) {
      const op::SetCondition present{
          {.type = condition::worker_missing, .status = Truth::False, .reason = "WorkerStarted"}};
      const bool can_run = files_.has_command_of(*unit);
      if (!can_run) say_command_is_elsewhere(key, "suspended");
      request.transaction.operations.emplace_back(key, can_run ? Action(present) : op::Suspend{},
                                                  Precondition{.uid = unit->metadata().uid});
      if (request.transaction.operations.size() == answers_max) break;
    }
    is_answering_ = true;
    client_.send(std::move(request), [this](const Result<api::Receipt>& receipt) {
      is_answering_ = false;
      if (!receipt) {
        answer_at_ = steady_now() + pause_after_slot;
        return;
      }
      // The watch may be behind. A newer report stays.
      for (const api::OperationReceipt& result : receipt->results) {
        const auto known = to_answer_.find(result.key);
        if (known != to_answer_.end() && known->second->revision <= result.revision)
          to_answer_.erase(known);
      }
    });
  }

  void say_command_is_elsewhere(const Key& unit, std::string_view state) {
    notices_.add(fmt::format("sluice: {} is {}, since its command is not in this home directory",
                             to_string(unit), state));
  }

  // The files have the environment, so they should not outlast their units.
  void keep_tidy(Instant& next) {
    if (steady_now() >= tidy_at_ && client_.link() == client::Link::Connected) {
      tidy_at_ = steady_now() + tidy_interval;
      remove_unused_files();
      next = Instant{};  // Events may have come meanwhile.
    }
    next = std::min(next, std::max(tidy_at_, steady_now() + pause_after_slot));
  }

  void remove_unused_files() {
    std::set<Text> used;
    for (const Text& ns : cli::namespaces_to_list(caller_)) {
      const Result<api::Page> units = client_.list(own_units_in(ns));
      if (!units) return;
      for (const ObjectPtr& unit : units->objects) {
        const Text* id = find_label(unit->metadata().annotations, annotation::command);
        if (id != nullptr) used.insert(*id);
      }
    }
    // The list says nothing of the files if it is from another store, or for another identity.
    const Result<api::ServerStatus> now = client_.call(api::GetStatus{});
    if (!now || now->identity != caller_.identity || now->namespaces != caller_.namespaces ||
        now->store_id != caller_.store_id) {
      return;
    }
    files_.remove_all_but(used, caller_);
  }

  Notices notices_;
  client::Client client_;
  api::ServerStatus caller_;
  const CommandFiles& files_;
  const Signals& signals_;
  std::size_t slots_max_;
  std::map<Key, Instant> to_claim_;     // With the time of the next try.
  std::map<Key, ObjectPtr> to_answer_;  // They report that there is no worker.
  std::map<Key, pid_t> slots_;
  std::set<std::pair<Text, Phase>> unwatched_;
  Instant watch_at_;
  Instant tidy_at_;
  Instant answer_at_;
  bool is_answering_ = false;
  bool is_stopping_ = false;
  std::optional<Error> failure_;
};

}  // namespace

Result<> run_own_commands(WorkPlan plan, std::size_t slots_max, const Invocation& invocation) {
  const Result<CommandFiles> files = CommandFiles::open();
  SLUICE_TRY(files);
  Result<client::Client> client = cli::connect(invocation);
  SLUICE_TRY(client);
  const Result<api::ServerStatus> caller = client->call(api::GetStatus{});
  SLUICE_TRY(caller);
  const Result<Descriptor> lock = files->lock_for_worker(caller->store_id);
  SLUICE_TRY(lock);
  for (const int signal : {drain_signal, stop_signal}) std::signal(signal, SIG_DFL);
  const Result<Signals> signals = Signals::block();
  SLUICE_TRY(signals);
  if (!plan.quiet) report(fmt::format("sluice: running the commands of {}", caller->identity));

  const pid_t parent = getpid();
  const Result<std::optional<Key>> unit =
      Dispatcher(*std::move(client), *caller, *files, *signals, slots_max).run();
  SLUICE_TRY(unit);
  if (!*unit) return {};
  plan.source = **unit;
  Result<client::Client> own = cli::connect(invocation);
  SLUICE_TRY(own);
  return work_in_slot(*std::move(own), *signals, parent, plan);
}

}  // namespace sluice::run
