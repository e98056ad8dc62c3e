#include "net/client/work_queue.h"

#include <algorithm>

#include "engine/model/check.h"

namespace sluice::client {

void WorkQueue::add_after(const Key& key, Duration delay) {
  const std::lock_guard lock(mutex_);
  if (!shut_down_) schedule(entries_.try_emplace(key).first, delay);
}

void WorkQueue::schedule(Entries::iterator entry, Duration delay) {
  constexpr Duration delay_max = std::chrono::years(100);  // Longer ones would overflow the clock.
  const Time due =
      std::chrono::steady_clock::now() + std::clamp(delay, Duration::zero(), delay_max);
  Entry& state = entry->second;
  if (state.due && *state.due <= due) return;
  if (!state.taken) {
    if (state.due) {
      auto place = line_.lower_bound(*state.due);
      while (place->second != entry->first) ++place;
      line_.erase(place);
    }
    line_.emplace(due, entry->first);
    takeable_.notify_one();
  }
  state.due = due;
}

std::optional<Key> WorkQueue::take() {
  std::unique_lock lock(mutex_);
  while (!shut_down_) {
    if (line_.empty()) {
      takeable_.wait(lock);
    } else if (const Time due = line_.begin()->first; due > std::chrono::steady_clock::now()) {
      takeable_.wait_until(lock, due);
    } else {
      Key key = std::move(line_.extract(line_.begin()).mapped());
      Entry& state = entries_.at(key);
      state.due.reset();
      state.taken = true;
      ++taken_;
      if (!line_.empty()) takeable_.notify_one();  // Another taker must watch the next one's time.
      return key;
    }
  }
  return std::nullopt;
}

WorkQueue::Entries::iterator WorkQueue::find_taken(const Key& key) {
  const auto entry = entries_.find(key);
  SLUICE_CHECK(entry != entries_.end() && entry->second.taken);
  return entry;
}

void WorkQueue::done(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto entry = find_taken(key);
  entry->second.failures = 0;
  hand_back(entry);
}

Duration WorkQueue::retry(const Key& key) {
  const std::lock_guard lock(mutex_);
  const auto entry = find_taken(key);
  Duration delay = std::min(backoff_.first, backoff_.longest);
  for (std::uint32_t i = std::min(entry->second.failures++, 64U); i > 0; --i) {
    delay += std::min(delay, backoff_.longest - delay);
  }
  schedule(entry, delay);
  hand_back(entry);
  return delay;
}

void WorkQueue::hand_back(Entries::iterator entry) {
  entry->second.taken = false;
  if (entry->second.due) {
    line_.emplace(*entry->second.due, entry->first);
    takeable_.notify_one();
  } else {
    entries_.erase(entry);
  }
  if (--taken_ == 0) idle_.notify_all();
}

void WorkQueue::shut_down() {
  std::unique_lock lock(mutex_);
  shut_down_ = true;
  takeable_.notify_all();
  idle_.wait(lock, [this] { return taken_ == 0; });
}

}  // namespace sluice::client
