#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "engine/model/time.h"

namespace sluice {

// Writes lines in order on a thread of its own, so that a reader that stops holds up nobody. Any
// thread may use it.
//
// spdlog's asynchronous logger does not serve here: it wakes while idle, and waits at the exit.
class LineWriter {
 public:
  // While `bytes_max` wait, further lines are dropped. `describe_loss` makes the line that then
  // stands for them.
  LineWriter(int descriptor, std::size_t bytes_max,
             std::function<std::string(std::uint64_t count)> describe_loss);
  LineWriter(const LineWriter&) = delete;
  LineWriter& operator=(const LineWriter&) = delete;
  ~LineWriter();  // Does not wait. The thread ends once it has written all.

  void write(std::string line);  // With its newline.
  bool flush(Duration timeout);  // Returns whether all is written.

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace sluice
