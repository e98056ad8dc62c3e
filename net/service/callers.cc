#include "net/service/callers.h"

#include <vector>

namespace sluice::service {

std::shared_ptr<Caller> Callers::add(const std::shared_ptr<Caller>& caller) {
  caller->id = ++last_id_;
  by_id_.emplace(caller->id, caller);
  const SessionOptions& options = caller->options;
  caller->permissions = options.credentials ? identities_.identify(*options.credentials)
                                            : Permissions{options.principal, Role::Admin};
  if (options.client == Uid{} || !caller->permissions) return nullptr;
  std::shared_ptr<Caller> older =
      std::exchange(by_client_[{options.client, caller->permissions->name}], caller);
  if (older) older->superseded = true;
  return older;
}

void Callers::remove(Caller& caller) {
  caller.open = false;
  by_id_.erase(caller.id);
  forget_client(caller);
}

void Callers::forget_client(const Caller& caller) {
  if (!caller.superseded && caller.permissions) {
    by_client_.erase({caller.options.client, caller.permissions->name});
  }
}

bool Callers::has_double(const Caller& caller) const {
  const Uid client = caller.options.client;
  for (auto entry = by_client_.lower_bound({client, {}});
       entry != by_client_.end() && entry->first.first == client; ++entry) {
    if (entry->second.get() != &caller) return true;
  }
  return false;
}

std::vector<std::shared_ptr<Caller>> Callers::set_identities(Identities identities) {
  identities_ = std::move(identities);
  std::vector<std::shared_ptr<Caller>> revoked;
  for (const auto& [id, caller] : by_id_) {
    const std::optional<Credentials>& credentials = caller->options.credentials;
    if (!credentials || !caller->permissions ||
        identities_.identify(*credentials) == caller->permissions) {
      continue;
    }
    forget_client(*caller);
    // Whether it may come back is for its next session to find out.
    caller->permissions = fail(Code::Unavailable, "the identity's access has changed");
    revoked.push_back(caller);
  }
  return revoked;
}

void Callers::announce_relief() const {
  // A copy, since a server may open or close sessions as it reads again.
  std::vector<std::shared_ptr<Caller>> all;
  all.reserve(by_id_.size());
  for (const auto& entry : by_id_) all.push_back(entry.second);
  for (const std::shared_ptr<Caller>& caller : all) {
    if (caller->open && caller->options.on_relief) caller->options.on_relief();
  }
}

}  // namespace sluice::service
