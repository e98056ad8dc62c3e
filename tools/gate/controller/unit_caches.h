#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "net/client/cache.h"

namespace sluice::gate {

// They run on the caches' thread.
struct UnitHandlers {
  std::function<void(const ObjectPtr& before, const ObjectPtr& after)> on_unit;
  std::function<void()> on_other;   // A flavor or a priority class has changed.
  std::function<void()> on_reload;  // It began afresh, so it has not reported what went meanwhile.
};

// sluice's units, and the flavors and priority classes that they refer to. A thread of its own
// follows the server, and waits for one that is away. Any thread may read it.
class UnitCaches {
 public:
  UnitCaches(client::Options options, UnitHandlers handlers);
  void start();
  void stop();  // No handler runs afterwards.

  bool loaded() const { return loaded_; }
  bool connected() const { return connected_; }
  ObjectPtr find(const Key& key) const;  // Null if there is none.
  std::vector<ObjectPtr> units() const;

 private:
  Result<> follow(const std::stop_token& stop);

  const client::Options options_;
  const UnitHandlers handlers_;
  std::atomic<bool> loaded_ = false;
  std::atomic<bool> connected_ = false;
  mutable std::shared_mutex mutex_;
  std::vector<std::unique_ptr<client::Cache>> caches_;  // The units' is first.
  std::jthread thread_;
};

}  // namespace sluice::gate
