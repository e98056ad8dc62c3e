#include "tools/run/supervisor.h"

#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "engine/admission/device_variables.h"
#include "tools/cli/columns.h"
#include "tools/command/output.h"

namespace sluice::run {
namespace {

constexpr Duration longest_poll = std::chrono::hours(1);

}  // namespace

Result<Supervisor::CommandEnd> Supervisor::run_command(Launch launch) {
  const Revision epoch = unit().status_as<UnitStatus>().epoch;
  set_label(launch.environment, "SLUICE_EPOCH", std::to_string(number(epoch)));
  set_label(launch.environment, "SLUICE_NAMESPACE", unit().key().ns);
  set_label(launch.environment, "SLUICE_UNIT", unit().key().name);
  for (const Label& each : device_variables(unit().status_as<UnitStatus>().admission->devices)) {
    set_label(launch.environment, each.name, each.value);
  }
  ProcessTree& tree = tree_.emplace();
  Result<CommandEnd> end =
      tree.start(std::move(launch), signals_, kill_time())
          .and_then([&] { return inputs_.add(tree.descriptor()); })
          .map([&] {
            std::string trouble = supervise(tree, epoch);
            return CommandEnd{*tree.exit_code(), !tree.was_interrupted(), std::move(trouble)};
          });
  tree_.reset();
  return end;
}

// Returns when no process is left, with what made it stop them, if anything did.
std::string Supervisor::supervise(ProcessTree& tree, Revision epoch) {
  std::string trouble;
  bool killed = false;
  while (!tree.is_gone()) {
    poll(Instant::max());
    // The grace period lasts only while the quota is still ours.
    if ((!is_charged(epoch) || is_abandoned()) && !std::exchange(killed, true)) tree.kill();
    const bool evicted = is_evicted(epoch);
    const bool lapsing = held_->lease().is_running_out() || tree.has_expired();
    if (!trouble.empty() || !(evicted || lapsing)) continue;
    tree.terminate();
    const std::string standing = cli::standing(unit());
    trouble = evicted ? "was " + standing : "could not renew its lease in time";
    if (held_->loss() || (tree.exit_code() && !tree.was_interrupted())) continue;
    warn((evicted ? "is " + standing : trouble) + "; stopping the command");
  }
  return trouble;
}

bool Supervisor::is_charged(Revision epoch) const {
  const UnitStatus& status = unit().status_as<UnitStatus>();
  return !held_->loss() && status.admission && status.epoch == epoch;
}

bool Supervisor::is_evicted(Revision epoch) const {
  return !is_charged(epoch) || phase_of(unit()) != Phase::Admitted;
}

// A little before the lease ends, since processes take a moment to die.
Instant Supervisor::kill_time() const { return held_->lease().safe_until() - lease_ / 40; }

std::optional<Result<api::Receipt>> Supervisor::transact(std::vector<Operation> operations,
                                                         Duration timeout) {
  const auto reply = std::make_shared<std::optional<Result<api::Receipt>>>();
  client_.send(
      api::Transact{{std::move(operations)}, /*return_objects=*/!held_},
      [reply](Result<api::Receipt> receipt) { *reply = std::move(receipt); }, timeout);
  while (!*reply && !is_told_to_end()) poll(Instant::max());
  return *reply;
}

void Supervisor::poll(Instant latest) {
  latest = std::min(latest, steady_now() + longest_poll);
  if (tree_) latest = std::min(latest, tree_->next_update());
  notices_.write_what_fits();
  const int input = tree_ ? inputs_.descriptor() : signals_.descriptor();
  if (held_) {
    held_->poll(latest, input);
  } else {
    client_.poll(std::max(latest - steady_now(), Duration::zero()), input);
  }
  while (const std::optional<Signal> signal = signals_.take()) on_signal(signal->number);
  if (tree_) {
    tree_->move_deadline(kill_time());
    tree_->update();
  }
  after_poll();
}

void Supervisor::warn(std::string_view what) {
  notices_.add(fmt::format("sluice: {} {}", to_string(unit().key()), what));
}

}  // namespace sluice::run
