#include "net/service/identities.h"

#include <fmt/core.h>
#include <openssl/sha.h>
#include <unistd.h>

#include "engine/model/check.h"
#include "engine/model/syntax.h"

namespace sluice::service {
namespace {

std::string digest_of(std::string_view token) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SLUICE_CHECK(SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
                      reinterpret_cast<unsigned char*>(digest.data())) != nullptr);
  return digest;
}

}  // namespace

bool Identities::add_token(std::string_view token, const Permit& permit) {
  return by_token_.emplace(digest_of(token), permit).second;
}

bool Identities::add_common_name(std::string_view name, const Permit& permit) {
  return by_common_name_.emplace(name, permit).second;
}

bool Identities::add_uid(std::uint32_t uid, const Permit& permit) {
  return by_uid_.emplace(uid, permit).second;
}

Result<Permit> Identities::identify(const Credentials& credentials) const {
  const Peer& peer = credentials.peer;
  if (peer.uid) return identify_user(*peer.uid);
  if (!peer.tls) return Permit{anonymous, Role::Admin};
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

Result<Permit> Identities::identify_user(std::uint32_t uid) const {
  if (const auto found = by_uid_.find(uid); found != by_uid_.end()) return found->second;
  if (!closed_ || uid == 0 || uid == geteuid()) {
    return Permit{fmt::format("uid:{}", uid), Role::Admin};
  }
  return fail(Code::Unauthenticated, fmt::format("the uid {} is not known", uid));
}

}  // namespace sluice::service
