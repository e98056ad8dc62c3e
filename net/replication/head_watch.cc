#include "net/replication/head_watch.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <utility>

namespace sluice::replication {

HeadWatch::HeadWatch(std::stop_token stop)
    : watch_(std::move(stop)), wake_descriptor_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

HeadWatch::~HeadWatch() { close(wake_descriptor_); }

void HeadWatch::wake() const { eventfd_write(wake_descriptor_, 1); }

bool HeadWatch::wait(GroupLog& log, std::chrono::milliseconds time_max) {
  if (std::exchange(member_, log.etcd().member()) != log.etcd().member() || !watch_.is_usable() ||
      is_canceled_) {
    is_canceled_ = false;
    // Its first update is news too, since the head may have moved before it began.
    std::ignore = log.watch(watch_, [this](const WatchUpdate& update) {
      (update.is_canceled ? is_canceled_ : has_news_) = true;
    });
  }
  while (true) {
    std::ignore = watch_.send();
    eventfd_t count = 0;
    const bool is_woken = eventfd_read(wake_descriptor_, &count) == 0;
    if (std::exchange(has_news_, false) || is_woken) return true;
    std::array<pollfd, 2> watched{watch_.interest(), {wake_descriptor_, POLLIN, 0}};
    if (poll(watched.data(), watched.size(), static_cast<int>(time_max.count())) <= 0) return false;
    if (watched[0].revents != 0) std::ignore = watch_.receive(watched[0].revents);
  }
}

}  // namespace sluice::replication
