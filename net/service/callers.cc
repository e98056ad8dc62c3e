#include "net/service/callers.h"

#include <vector>

namespace sluice::service {

void Caller::resume_put_off() {
  while (!put_off.empty() && put_off.front()->fetched) {
    resumed = std::move(put_off.front());
    put_off.pop_front();
    put_off_bytes -= resumed->bytes;
    resumed->then();
    resumed.reset();
  }
  if (open && options.on_relief) options.on_relief();
}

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

std::vector<std::shared_ptr<Caller>> Callers::all() const {
  std::vector<std::shared_ptr<Caller>> callers;
  callers.reserve(by_id_.size());
  for (const auto& entry : by_id_) callers.push_back(entry.second);
  return callers;
}

void Callers::announce_relief() const {
  for (const std::shared_ptr<Caller>& caller : all()) {
    if (caller->open && caller->options.on_relief) caller->options.on_relief();
  }
}

void Callers::refuse_put_off(const Error& why) const {
  for (const std::shared_ptr<Caller>& caller : all()) {
    if (caller->put_off.empty()) continue;
    for (const std::shared_ptr<PutOff>& request : caller->put_off)
      request->fetched = tl::unexpected(why);
    caller->resume_put_off();
  }
}

}  // namespace sluice::service
