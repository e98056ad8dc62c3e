#include "tools/serve/log/line_writer.h"

#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string_view>
#include <thread>
#include <utility>

namespace sluice {
namespace {

// There is nobody to tell of a failure.
void write_fully(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    if (const ssize_t written = ::write(descriptor, bytes.data(), bytes.size()); written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EAGAIN) {  // Whoever shares the descriptor has made it non-blocking.
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      ::poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return;
    }
  }
}

}  // namespace

struct LineWriter::State {
  int descriptor;
  std::size_t bytes_max;
  std::function<std::string(std::uint64_t)> describe_loss;

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::string> lines;  // The first is being written.
  std::size_t bytes = 0;
  std::uint64_t dropped = 0;
  bool is_closed = false;

  void add(std::string line) {
    bytes += line.size();
    lines.push_back(std::move(line));
  }

  void run() {
    std::unique_lock lock(mutex);
    for (;;) {
      changed.wait(lock, [this] { return !lines.empty() || is_closed; });
      if (lines.empty()) return;
      const std::string line = std::move(lines.front());
      lock.unlock();
      write_fully(descriptor, line);
      lock.lock();
      lines.pop_front();
      bytes -= line.size();
      if (dropped > 0 && bytes <= bytes_max / 2) add(describe_loss(std::exchange(dropped, 0)));
      if (lines.empty()) changed.notify_all();
    }
  }
};

LineWriter::LineWriter(int descriptor, std::size_t bytes_max,
                       std::function<std::string(std::uint64_t)> describe_loss)
    : state_(new State{descriptor, bytes_max, std::move(describe_loss)}) {
  std::thread thread([state = state_] { state->run(); });
  pthread_setname_np(thread.native_handle(), "log");
  thread.detach();
}

LineWriter::~LineWriter() {
  const std::scoped_lock guard(state_->mutex);
  state_->is_closed = true;
  state_->changed.notify_all();
}

void LineWriter::write(std::string line) {
  const std::scoped_lock guard(state_->mutex);
  if (state_->dropped > 0 || state_->bytes >= state_->bytes_max) {
    ++state_->dropped;
    return;
  }
  state_->add(std::move(line));
  state_->changed.notify_all();
}

bool LineWriter::flush(Duration timeout) {
  std::unique_lock lock(state_->mutex);
  return state_->changed.wait_for(lock, timeout, [this] { return state_->lines.empty(); });
}

}  // namespace sluice
