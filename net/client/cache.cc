#include "net/client/cache.h"

#include <utility>

namespace sluice::client {

Cache::Cache(Client& client, Filter filter, CacheHandlers handlers)
    : client_(client), filter_(std::move(filter)), handlers_(std::move(handlers)) {
  take_snapshot();
}

Cache::~Cache() { client_.cancel(watch_); }

bool Cache::synced() const {
  const std::lock_guard lock(mutex_);
  return synced_;
}

ObjectPtr Cache::find(const Key& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : found->second;
}

std::vector<ObjectPtr> Cache::objects() const {
  const std::lock_guard lock(mutex_);
  std::vector<ObjectPtr> all;
  all.reserve(objects_.size());
  for (const auto& [key, object] : objects_) all.push_back(object);
  return all;
}

void Cache::take_snapshot() {
  snapshot_.clear();
  const auto on_end = [this](const Error& why) {
    if (why.code == Code::Expired) {
      take_snapshot();
    } else {
      stop(why);
    }
  };
  watch_ = client_.watch({.filter = filter_, .snapshot = true},
                         {.on_start = [this](Revision) { finish_snapshot(); },
                          .on_events = [this](std::span<const Event> events) { receive(events); },
                          .on_end = on_end});
}

// Only this thread writes `objects_`, so it may read them without the lock.
void Cache::finish_snapshot() {
  std::vector<Difference> differences;
  for (const auto& [key, before] : objects_) {
    const auto kept = snapshot_.find(key);
    if (kept == snapshot_.end() || kept->second->metadata().uid != before->metadata().uid) {
      differences.push_back({before, nullptr});
    }
  }
  for (const auto& [key, after] : snapshot_) {
    const auto known = objects_.find(key);
    if (known == objects_.end() || known->second->metadata().uid != after->metadata().uid) {
      differences.push_back({nullptr, after});
    } else if (known->second->revision != after->revision) {
      differences.push_back({known->second, after});
    }
  }
  {
    const std::lock_guard lock(mutex_);
    objects_.swap(snapshot_);
    synced_ = true;
  }
  snapshot_.clear();
  announce(differences);
  if (handlers_.on_synced) handlers_.on_synced();
}

void Cache::receive(std::span<const Event> events) {
  std::vector<Difference> differences;
  Result<> applied;
  {
    const std::lock_guard lock(mutex_);
    for (auto event = events.begin(); applied && event != events.end(); ++event) {
      applied = apply(*event, differences);
    }
  }
  announce(differences);
  if (!applied) stop(applied.error());
}

Result<> Cache::apply(const Event& event, std::vector<Difference>& differences) {
  const auto known = objects_.find(event.key);
  const ObjectPtr before = known == objects_.end() ? nullptr : known->second;
  if (event.sight == api::Sight::Left || event.sight == api::Sight::Deleted) {
    if (!before) return {};
    objects_.erase(known);
    differences.push_back({before, nullptr});
    return {};
  }
  const auto after = event.object(before);
  SLUICE_TRY(after);
  if (event.sight == api::Sight::Existing) {
    snapshot_.emplace_hint(snapshot_.end(), event.key, *after);
  } else {
    objects_.insert_or_assign(known, event.key, *after);
    differences.push_back({before, *after});
  }
  return {};
}

void Cache::announce(const std::vector<Difference>& differences) const {
  if (!handlers_.on_change) return;
  for (const auto& [before, after] : differences) handlers_.on_change(before, after);
}

void Cache::stop(const Error& why) {
  client_.cancel(watch_);
  if (handlers_.on_failure) handlers_.on_failure(why);
}

}  // namespace sluice::client
