#include "tools/run/guardian.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "engine/model/syntax.h"

namespace sluice::run {
namespace {

// Small enough for a pipe to carry whole.
struct Order {
  std::int64_t group = 0;
  Instant deadline = steady_now() + duration_max;
};

[[noreturn]] void keep_guard(int orders) {
  // Out of reach of what is aimed at `sluice run` by its group, its terminal or its name.
  setsid();
  prctl(PR_SET_NAME, "run-guardian");
  // Nobody should wait for the end of a pipe or a connection on account of this process.
  dup2(orders, STDIN_FILENO);
  closefrom(STDIN_FILENO + 1);

  Order order;
  for (;;) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(order.deadline - steady_now());
    pollfd input{STDIN_FILENO, POLLIN, 0};
    const int ready =
        poll(&input, 1, static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, 3'600'000)));
    if (ready > 0 && read(STDIN_FILENO, &order, sizeof order) == 0) break;
    if (ready == 0 && steady_now() >= order.deadline) break;
  }
  if (order.group != 0) killpg(static_cast<pid_t>(order.group), SIGKILL);
  _exit(0);
}

}  // namespace

Guardian::~Guardian() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Result<> Guardian::start() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return system_failure("create a pipe");
  const Descriptor reading(ends[0]);
  orders_ = Descriptor(ends[1]);
  pid_ = fork();
  if (pid_ < 0) return system_failure("start a process");
  if (pid_ == 0) keep_guard(reading.number());
  return {};
}

void Guardian::guard(pid_t group, Instant deadline) const {
  const Order order{group, deadline};
  // If the guardian is gone, this process still keeps the deadline itself.
  std::ignore = write(orders_.number(), &order, sizeof order);
}

void Guardian::note_reaped(pid_t child) {
  if (child == pid_) pid_ = 0;
}

}  // namespace sluice::run
