#include "net/service/access/identities.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <set>

#include "engine/model/check.h"
#include "engine/model/syntax.h"
#include "net/address/unix_users.h"

namespace sluice::service {
namespace {

std::string digest_of(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SLUICE_CHECK(SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
                      reinterpret_cast<unsigned char*>(digest.data())) != nullptr);
  return digest;
}

Result<Permissions> identify_cluster_user(const Credentials& credentials) {
  constexpr std::size_t name_bytes_max = 512;
  const std::string& name = credentials.user;
  if (!credentials.peer.is_front_proxy) {
    return fail(Code::Unauthenticated,
                "X-Remote-User is accepted only with the certificate of the cluster's front proxy");
  }
  if (name.empty() || name.size() > name_bytes_max || printable(name) != name) {
    return fail(Code::Unauthenticated,
                fmt::format("the front proxy must name a user in X-Remote-User, with at most {} "
                            "bytes of printable text",
                            name_bytes_max));
  }
  Permissions permissions{name, Role::Admin};
  if (!credentials.user_namespace.empty()) permissions.namespaces = {credentials.user_namespace};
  return permissions;
}

Permissions joined(Permissions first, const Permissions& other) {
  if (first.role != other.role || first.priority_max != other.priority_max) return first;
  std::set<Text> all(first.namespaces.begin(), first.namespaces.end());
  all.insert(other.namespaces.begin(), other.namespaces.end());
  if (first.namespaces.empty() || other.namespaces.empty()) all.clear();
  first.namespaces.assign(all.begin(), all.end());
  return first;
}

}  // namespace

bool Identities::add_token(std::string_view token, const Permissions& permissions) {
  return by_token_.emplace(digest_of(token), permissions).second;
}

bool Identities::add_common_name(std::string_view name, const Permissions& permissions) {
  return by_common_name_.emplace(name, permissions).second;
}

bool Identities::add_uid(std::uint32_t uid, const Permissions& permissions) {
  return by_uid_.emplace(uid, permissions).second;
}

bool Identities::add_login(std::string_view login, const Permissions& permissions) {
  return by_login_.emplace(login, permissions).second;
}

bool Identities::add_group(std::uint32_t gid, const Permissions& permissions) {
  if (std::ranges::any_of(by_gid_, [&](const auto& known) { return known.first == gid; })) {
    return false;
  }
  by_gid_.emplace_back(gid, permissions);
  return true;
}

// Units belong to a name, so two identities must not have the same.
Result<Permissions> Identities::as_member(const std::string& login, Permissions of_group) const {
  of_group.name = login;
  const auto has_name = [&](const auto& entry) { return entry.second.name == of_group.name; };
  if (login == anonymous || std::ranges::any_of(by_token_, has_name) ||
      std::ranges::any_of(by_common_name_, has_name) || std::ranges::any_of(by_uid_, has_name) ||
      std::ranges::any_of(by_login_, has_name)) {
    return fail(Code::Unauthenticated,
                fmt::format("the name {} is another identity's; list the user in an entry of the "
                            "server's access file",
                            quote(login)));
  }
  return of_group;
}

Result<Permissions> Identities::identify(const Credentials& credentials) const {
  const Peer& peer = credentials.peer;
  if (peer.is_front_proxy || !credentials.user.empty()) return identify_cluster_user(credentials);
  if (!peer.tls) return identify_user(peer);
  if (!credentials.token.empty()) {
    const auto found = by_token_.find(digest_of(credentials.token));
    if (found != by_token_.end()) return found->second;
    return fail(Code::Unauthenticated, "the token is not known");
  }
  if (peer.common_name.empty()) {
    return fail(Code::Unauthenticated, "a token or a client certificate is required");
  }
  const auto found = by_common_name_.find(peer.common_name);
  if (found != by_common_name_.end()) return found->second;
  return fail(Code::Unauthenticated,
              fmt::format("the certificate's name {} is not known", quote(peer.common_name)));
}

Result<Permissions> Identities::identify_user(const Peer& peer) const {
  if (peer.user == LocalUser::Trusted) return Permissions{anonymous, Role::Admin};
  if (!peer.uid) {
    return fail(Code::Unauthenticated,
                "the server cannot tell which user has connected: use its Unix socket or TLS, or "
                "in a pod's private network start it with --trust-loopback");
  }
  if (const auto found = by_uid_.find(*peer.uid); found != by_uid_.end()) return found->second;
  const Text name = fmt::format("uid:{}", *peer.uid);
  if (peer.user == LocalUser::Owner) return Permissions{name, Role::Admin};
  if (const auto user =
          by_gid_.empty() && by_login_.empty() ? std::nullopt : find_unix_user(*peer.uid)) {
    if (const auto found = by_login_.find(user->login); found != by_login_.end())
      return found->second;
    std::optional<Permissions> rights;
    for (const auto& [gid, permissions] : by_gid_) {
      if (user->is_in(gid)) rights = rights ? joined(*rights, permissions) : permissions;
    }
    if (rights) return as_member(user->login, *rights);
  }
  if (peer.user == LocalUser::Member && !closed_) return Permissions{name, Role::Submitter};
  return fail(Code::Unauthenticated,
              fmt::format("the uid {} is not known: it is not in the server's {}", *peer.uid,
                          closed_ ? "access file" : "--unix-group"));
}

}  // namespace sluice::service
