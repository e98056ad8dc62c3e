#include "tools/gate/controller/default_queues.h"

#include <spdlog/spdlog.h>

#include <chrono>
#include <stop_token>
#include <string>
#include <utility>

#include "engine/model/syntax.h"
#include "net/client/cache.h"
#include "tools/gate/cluster/pause.h"
#include "tools/gate/jobs/names.h"

namespace sluice::gate {
namespace {

Result<> watch_default_queues(client::Client& sluice, Webhook& webhook,
                              const std::stop_token& stop) {
  Filter filter{.kind = Kind::LocalQueue};
  filter.fields.push_back({Field::Name, names::default_queue});
  Result<> outcome;
  const client::Cache cache(
      sluice, filter, {.on_failure = [&](const Error& why) { outcome = tl::unexpected(why); }});
  const std::stop_callback wake(stop, [&] { sluice.wake(); });
  while (outcome && !stop.stop_requested()) {
    sluice.poll();
    // A replica that is cut off must not undo what the others have registered.
    DefaultQueues namespaces;
    if (outcome && cache.synced() && sluice.link() == client::Link::Connected) {
      namespaces.emplace();
      for (const ObjectPtr& queue : cache.objects()) namespaces->push_back(queue->key().ns);
    }
    webhook.set_default_queues(std::move(namespaces));
  }
  return outcome;
}

}  // namespace

std::jthread follow_default_queues(client::Options sluice, Webhook& webhook) {
  return std::jthread([options = std::move(sluice), &webhook](const std::stop_token& stop) {
    std::string last_failure;
    do {
      auto connected = client::Client::connect(options);
      if (!connected) continue;  // The controller logs that.
      const Result<> watched = watch_default_queues(*connected, webhook, stop);
      if (!watched && watched.error().message != last_failure) {
        last_failure = watched.error().message;
        spdlog::warn("cannot watch the default queues: {}", printable(last_failure));
      }
    } while (cluster::pause(stop, std::chrono::milliseconds(250)));
  });
}

}  // namespace sluice::gate
