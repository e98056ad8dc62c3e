#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "net/address/peer.h"
#include "net/service/access/permissions.h"

namespace sluice::service {

// Who everybody is on a trusted loopback.
inline constexpr std::string_view anonymous = "anonymous";

// What a connection has shown.
struct Credentials {
  Peer peer;
  std::string token;  // It counts only over TLS, and there before a certificate.
  // Whom the request says that it is for, which only a front proxy may say, and the namespace in
  // which the cluster has allowed it, if it is in one.
  std::string user;
  std::string user_namespace;
};

// Who is who. A local user who is not listed is named "uid:N". The server's own and root are
// admins, and a member of its group is a submitter until close(). Any other is refused.
// A cluster's user is an admin, since its front proxy passes on only what RBAC has allowed.
class Identities {
 public:
  // Each returns false if that credential is taken.
  bool add_token(std::string_view token, const Permissions& permissions);
  bool add_common_name(std::string_view name, const Permissions& permissions);
  bool add_uid(std::uint32_t uid, const Permissions& permissions);
  // For an account that does not exist now. If it appears, it must not pass for a group's member.
  bool add_login(std::string_view login, const Permissions& permissions);
  // Each member gets these rights under its login name. The first group that has a user counts,
  // and others with the same rights add their namespaces.
  bool add_group(std::uint32_t gid, const Permissions& permissions);
  void close() { closed_ = true; }

  // The error is Unauthenticated, and has no secret in it.
  Result<Permissions> identify(const Credentials& credentials) const;

 private:
  Result<Permissions> identify_user(const Peer& peer) const;

  Result<Permissions> as_member(const std::string& login, Permissions of_group) const;

  // By digest, so that the time that a search takes says nothing about a token.
  std::map<std::string, Permissions> by_token_;
  std::map<std::string, Permissions> by_common_name_;
  std::map<std::uint32_t, Permissions> by_uid_;
  std::map<std::string, Permissions> by_login_;
  std::vector<std::pair<std::uint32_t, Permissions>> by_gid_;
  bool closed_ = false;
};

}  // namespace sluice::service
