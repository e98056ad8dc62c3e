#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/error.h"

namespace sluice::bench {

// A program that a benchmark runs. It is stopped when this is destroyed or the
// benchmark dies. SIGINT and SIGTERM stop it too and let no other start, so that the scenario fails
// and cleans up.
class Child {
 public:
  struct User {
    uid_t uid = 0;
    gid_t gid = 0;
  };
  struct Plan {
    std::vector<std::string> words;  // The first is the program's path.
    std::string log;                 // The file for all its output.
    int stop_signal = SIGKILL;
    std::optional<User> user;  // Requires root.
  };

  static Result<std::unique_ptr<Child>> start(Plan plan);
  // Gives the output of a program that ends by itself, and with 0.
  static Result<std::string> run(Plan plan);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Asks until the answer is yes. Fails, with the end of the log, if the program ends or hangs.
  Result<> await(const std::function<bool()>& is_ready) const;

  void stop() const;  // Sends the stop signal, and does not wait. Any thread may call it.

  double cpu_seconds() const;  // Of all its threads.
  double resident_bytes() const;
  double peak_resident_bytes() const;

 private:
  Child(Plan plan, pid_t pid) : plan_(std::move(plan)), pid_(pid) {}

  Error failure() const;

  Plan plan_;
  pid_t pid_;
};

}  // namespace sluice::bench
