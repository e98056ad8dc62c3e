#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "net/client/client.h"

namespace sluice::client {

// They run inside the client's poll(), when the cache already shows the whole transaction. Any may
// be empty. None may destroy the cache.
struct CacheHandlers {
  // `before` is null for an object that is new to the cache, and `after` for one that has gone or
  // no longer matches. One that was deleted and created again gets a call for each.
  std::function<void(const ObjectPtr& before, const ObjectPtr& after)> on_change;
  // The cache has caught up with a snapshot: at the start, and after each expiry.
  std::function<void()> on_synced;
  // The cache has stopped following the server.
  std::function<void(const Error&)> on_failure;
};

// A local copy of the objects that match a filter. It starts from a snapshot and follows the
// changes. If its watch expires, it takes a new snapshot and reports the differences.
//
// Create and destroy it on the client's thread, and neither move nor destroy the client meanwhile.
// Any thread may read it.
class Cache {
 public:
  Cache(Client& client, Filter filter, CacheHandlers handlers = {});
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  bool synced() const;                     // Whether the first snapshot is in.
  ObjectPtr find(const Key& key) const;    // Null if there is none.
  std::vector<ObjectPtr> objects() const;  // In key order.

 private:
  using Objects = std::map<Key, ObjectPtr>;
  struct Difference {
    ObjectPtr before;
    ObjectPtr after;
  };

  void take_snapshot();
  void finish_snapshot();
  void receive(std::span<const Event> events);
  Result<> apply(const Event& event, std::vector<Difference>& differences);
  void announce(const std::vector<Difference>& differences) const;
  void stop(const Error& why);

  Client& client_;
  Filter filter_;
  CacheHandlers handlers_;
  CallId watch_{};
  Objects snapshot_;  // While it arrives.

  mutable std::mutex mutex_;
  Objects objects_;
  bool synced_ = false;
};

}  // namespace sluice::client
