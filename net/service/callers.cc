#include "net/service/callers.h"

#include <vector>

namespace sluice::service {

std::shared_ptr<Caller> Callers::add(const std::shared_ptr<Caller>& caller) {
  caller->id = ++last_id_;
  by_id_.emplace(caller->id, caller);
  if (caller->options.client == Uid{}) return nullptr;
  std::shared_ptr<Caller> older = std::exchange(by_client_[caller->options.client], caller);
  if (older) older->superseded = true;
  return older;
}

void Callers::remove(Caller& caller) {
  caller.open = false;
  by_id_.erase(caller.id);
  if (!caller.superseded) by_client_.erase(caller.options.client);
}

void Callers::announce_relief() const {
  // A copy, since a door may open or close sessions as it reads again.
  std::vector<std::shared_ptr<Caller>> all;
  all.reserve(by_id_.size());
  for (const auto& entry : by_id_) all.push_back(entry.second);
  for (const std::shared_ptr<Caller>& caller : all) {
    if (caller->open && caller->options.on_relief) caller->options.on_relief();
  }
}

}  // namespace sluice::service
