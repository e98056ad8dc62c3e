#pragma once

#include <csignal>
#include <optional>
#include <string_view>
#include <utility>

#include "engine/model/error.h"
#include "engine/model/time.h"
#include "net/address/steady_now.h"

// Thin wrappers for the operating system.
namespace sluice::run {

tl::unexpected<Error> system_failure(std::string_view what);  // With errno's text.

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Blocks SIGCHLD and the signals that are passed on to a command, for the rest of the process's
// life, and reads them from a descriptor. One that is ignored, as under nohup, stays so.
class Signals {
 public:
  static Result<Signals> block();

  int descriptor() const { return descriptor_.number(); }
  std::optional<int> take() const;  // Empty if none is pending.
  // For a child before exec: the state that a shell would have given it.
  void restore() const;

 private:
  Descriptor descriptor_;
  sigset_t original_mask_{};
};

// Whether the signal is how people ask a program to end.
bool asks_to_end(int signal);

}  // namespace sluice::run
