#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/run/held_unit.h"
#include "tools/run/notices.h"
#include "tools/run/process_tree.h"

namespace sluice::run {

// What `run` and `work` share: keeps a unit's claim, and runs a command for as long as the unit
// has its quota. Every wait is made of poll(), so the lease is renewed and signals are served
// throughout. It must be its process's only user of children.
class Supervisor {
 public:
  Supervisor(const Supervisor&) = delete;
  Supervisor& operator=(const Supervisor&) = delete;

 protected:
  struct CommandEnd {
    int exit_code = 0;
    bool completed = false;  // By itself.
    std::string trouble;     // Otherwise what stopped it, which completes "the unit ...".
  };

  // `inputs` has the descriptor of the signals.
  Supervisor(client::Client client, const Signals& signals, Selector inputs, Duration lease)
      : client_(std::move(client)), signals_(signals), inputs_(std::move(inputs)), lease_(lease) {}
  virtual ~Supervisor() = default;

  virtual void on_signal(int signal) = 0;
  virtual void after_poll() = 0;
  virtual bool is_told_to_end() const = 0;  // That ends a wait for the server.
  virtual bool is_abandoned() const = 0;  // Nobody waits for this process: that kills the command.

  client::Client& client() { return client_; }
  const Selector& inputs() const { return inputs_; }
  std::optional<ProcessTree>& tree() { return tree_; }  // While a command runs.
  std::optional<HeldUnit>& held() { return held_; }

  // These require a held unit.
  const Object& unit() const { return held_->unit(); }
  bool has_time_to_start() const { return held_->lease().left() > lease_ / 2; }
  bool is_evicted(Revision epoch) const;
  void warn(std::string_view what);
  // Adds the unit's variables to the environment. Returns when no process is left.
  Result<CommandEnd> run_command(Launch launch);

  // Empty if it is told to end first.
  std::optional<Result<api::Receipt>> transact(std::vector<Operation> operations, Duration timeout);
  void poll(Instant latest);

 private:
  std::string supervise(ProcessTree& tree, Revision epoch);
  bool is_charged(Revision epoch) const;
  Instant kill_time() const;

  Notices notices_;
  client::Client client_;
  const Signals& signals_;
  Selector inputs_;  // The signals, and what a command's processes send.
  Duration lease_;
  std::optional<HeldUnit> held_;
  std::optional<ProcessTree> tree_;
};

}  // namespace sluice::run
