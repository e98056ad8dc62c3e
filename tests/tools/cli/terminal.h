#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "tests/support/process.h"

namespace sluice::test {

// A command whose stdin and one of whose outputs are a pseudo-terminal.
class OnTerminal {
 public:
  explicit OnTerminal(const Arguments& command, int output = STDERR_FILENO)
      : process_(redirected(command, output)) {}
  OnTerminal(const OnTerminal&) = delete;
  OnTerminal& operator=(const OnTerminal&) = delete;
  ~OnTerminal() {
    close(user_side_);
    close(master_);
  }

  // Waits for a question, and returns all that the terminal shows by then.
  std::string question() {
    while (!shown_.ends_with("[y/N] ")) {
      pollfd input{master_, POLLIN, 0};
      std::array<char, 256> bytes{};
      const auto limit = static_cast<int>(std::chrono::milliseconds(wait_limit).count());
      const ssize_t size =
          poll(&input, 1, limit) == 1 ? read(master_, bytes.data(), bytes.size()) : 0;
      if (size <= 0) throw std::runtime_error("no question came; the terminal shows: " + shown_);
      shown_.append(bytes.data(), size);
    }
    return shown_;
  }

  Exit answer(const std::string& keys) {
    question();
    if (write(master_, keys.data(), keys.size()) < 0) throw std::runtime_error("cannot type");
    return wait();
  }

  Exit wait() { return process_.wait(); }

 private:
  Arguments redirected(const Arguments& command, int output) {
    if (master_ < 0 || unlockpt(master_) != 0) throw std::runtime_error("no pseudo-terminal");
    const std::string path = ptsname(master_);
    // Otherwise the master reports a hang-up until the command has opened it.
    user_side_ = open(path.c_str(), O_RDWR | O_NOCTTY | O_CLOEXEC);
    Arguments all{"sh", "-c", R"(exec "$@" <"$0" )" + std::to_string(output) + R"(>"$0")", path};
    all.insert(all.end(), command.begin(), command.end());
    return all;
  }

  int master_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  int user_side_ = -1;
  std::string shown_;
  Process process_;
};

}  // namespace sluice::test
