#include "tools/run/command_streams.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>

#include "engine/model/limits.h"

namespace sluice::run {

// The input is a file in memory, so a command may read it at any pace, or not at all.
Result<CommandStreams> CommandStreams::open(std::string_view input, std::size_t output_bytes_max) {
  CommandStreams streams;
  streams.bytes_max_ = output_bytes_max;
  streams.input_ = Descriptor(memfd_create("payload", MFD_CLOEXEC));
  if (streams.input() < 0 ||
      pwrite(streams.input(), input.data(), input.size(), 0) != std::ssize(input)) {
    return system_failure("pass on the payload");
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_failure("create a pipe");
  streams.collecting_ = Descriptor(ends[0]);
  streams.output_ = Descriptor(ends[1]);
  if (fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0) return system_failure("create a pipe");
  return streams;
}

bool CommandStreams::collect() {
  std::array<char, 64 * limits::kib> piece{};
  const ssize_t got = read(descriptor(), piece.data(), piece.size());
  if (got > 0 && !has_overflowed()) collected_.append(piece.data(), static_cast<std::size_t>(got));
  return got > 0;
}

}  // namespace sluice::run
