#include "tools/cli/server_store.h"

#include "tools/cli/requests.h"

namespace sluice::cli {

Result<> ServerStore::ensure_connected() {
  if (client_) return {};
  return connect(invocation_).map([this](client::Client made) { client_ = std::move(made); });
}

Result<std::vector<ObjectPtr>> ServerStore::find(std::span<const Key> keys) {
  constexpr std::size_t open_calls_max = 256;
  Result<std::vector<ObjectPtr>> found;
  if (!keys.empty()) SLUICE_TRY(ensure_connected());
  std::size_t open_calls = 0;
  const auto note = [&](const Result<ObjectPtr>& reply) {
    --open_calls;
    if (found && reply) found->push_back(*reply);
    if (!reply && reply.error().code != Code::NotFound) found = tl::unexpected(reply.error());
  };
  for (const Key& key : keys) {
    while (open_calls == open_calls_max) client_->poll();
    if (!found) break;
    ++open_calls;
    client_->send(api::Get{key}, note);
  }
  while (open_calls > 0) client_->poll();
  return found;
}

Result<std::vector<ObjectPtr>> ServerStore::list(const Filter& filter) {
  SLUICE_TRY(ensure_connected());
  return client_->list(filter).map([](api::Page page) { return std::move(page.objects); });
}

}  // namespace sluice::cli
