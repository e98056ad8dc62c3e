#include "tools/gate/controller/unit_caches.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <string>
#include <utility>

#include "engine/model/syntax.h"
#include "tools/gate/cluster/pause.h"

namespace sluice::gate {

UnitCaches::UnitCaches(client::Options options, UnitHandlers handlers)
    : options_(std::move(options)), handlers_(std::move(handlers)) {}

void UnitCaches::start() {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    std::string last_failure;
    do {
      const Result<> followed = follow(stop);
      if (!followed && followed.error().message != last_failure) {
        last_failure = followed.error().message;
        spdlog::warn("cannot watch sluice: {}", printable(last_failure));
      }
    } while (cluster::pause(stop, std::chrono::milliseconds(250)));
  });
}

void UnitCaches::stop() { thread_ = {}; }

Result<> UnitCaches::follow(const std::stop_token& stop) {
  auto sluice = client::Client::connect(options_);
  SLUICE_TRY(sluice);
  Result<> outcome;
  std::unique_lock lock(mutex_);
  for (const Kind kind : {Kind::Unit, Kind::ResourceFlavor, Kind::WorkloadPriorityClass}) {
    client::CacheHandlers handlers{.on_change = handlers_.on_unit};
    if (kind != Kind::Unit) {
      handlers.on_change = [this](const ObjectPtr&, const ObjectPtr&) { handlers_.on_other(); };
    }
    handlers.on_failure = [&](const Error& why) { outcome = tl::unexpected(why); };
    caches_.push_back(std::make_unique<client::Cache>(*sluice, Filter{.kind = kind}, handlers));
  }
  lock.unlock();

  const std::stop_callback wake(stop, [&] { sluice->wake(); });
  while (outcome && !stop.stop_requested()) {
    sluice->poll();
    const bool linked = sluice->link() == client::Link::Connected;
    if (connected_.exchange(linked) != linked) {
      spdlog::info("{} sluice at {}", linked ? "connected to" : "lost", sluice->server());
    }
    if (!loaded_ && std::ranges::all_of(caches_, &client::Cache::synced)) {
      loaded_ = true;
      handlers_.on_reload();
    }
  }
  loaded_ = connected_ = false;
  lock.lock();
  caches_.clear();
  return outcome;
}

ObjectPtr UnitCaches::find(const Key& key) const {
  const std::shared_lock lock(mutex_);
  for (const auto& cache : caches_) {
    if (ObjectPtr found = cache->find(key)) return found;
  }
  return nullptr;
}

std::vector<ObjectPtr> UnitCaches::units() const {
  const std::shared_lock lock(mutex_);
  return caches_.empty() ? std::vector<ObjectPtr>() : caches_.front()->objects();
}

}  // namespace sluice::gate
