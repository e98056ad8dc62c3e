#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "storage/store.h"
#include "tests/simulation/simulator/executor.h"
#include "tests/simulation/simulator/seed_directory.h"
#include "tests/support/disk/faulty_disk.h"

namespace sluice::test {

// A disk, a clock, and the server that runs on them. It writes the store's journal and the server's
// starts and stops into the history, and throws if it cannot read a store that has opened.
class Machine {
 public:
  // `on_exit` is called just before a server goes.
  Machine(Context& context, Task on_exit);

  FaultyDisk& disk() { return disk_; }
  RandomExecutor& executor() { return executor_; }
  std::uint64_t disk_calls() const { return disk_calls_; }

  bool is_running() const { return service_.has_value(); }
  bool has_given_up() const { return given_up_; }  // For a reason that a restart cannot cure.
  void start();
  bool step();  // False if there was nothing to do.
  void drain();
  void kill();
  void read_journal();  // Requires a server that is ready.

  // These are for the work of an operator, while no server runs.
  std::string path(std::string_view name) const { return directory_ / name; }
  const storage::StoreOptions& store_options() const { return options_; }
  std::shared_ptr<storage::Disk> spare_disk();  // One that never fails.
  void serve_from(std::string directory) { options_.directory = std::move(directory); }

 private:
  Result<std::unique_ptr<storage::Store>> open_store();
  void note_disk_call(const FaultyDisk::Call& call);

  Context& context_;
  Task on_exit_;
  SeedDirectory directory_{context_.seed};
  BackgroundWork background_;
  FaultyDisk disk_;
  storage::StoreOptions options_;
  std::uint64_t disk_calls_ = 0;
  bool given_up_ = false;

  Stop stop_;                        // Of the running server, so far.
  storage::Store* store_ = nullptr;  // The last that was opened.
  std::optional<service::Service> service_;
  RandomExecutor executor_;
};

}  // namespace sluice::test
