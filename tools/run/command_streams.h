#pragma once

#include <string>
#include <string_view>

#include "tools/run/system.h"

namespace sluice::run {

// A command's stdin, which has given bytes, and its stdout, which is collected.
class CommandStreams {
 public:
  static Result<CommandStreams> open(std::string_view input, std::size_t output_bytes_max);

  // The command's ends.
  int input() const { return input_.number(); }
  int output() const { return output_.number(); }

  // Call collect() when the descriptor is readable. It returns false if there was nothing.
  int descriptor() const { return collecting_.number(); }
  bool collect();

  const std::string& collected() const { return collected_; }
  bool has_overflowed() const { return collected_.size() > bytes_max_; }  // The rest is dropped.

 private:
  Descriptor input_;
  Descriptor output_;
  Descriptor collecting_;
  std::string collected_;
  std::size_t bytes_max_ = 0;
};

}  // namespace sluice::run
