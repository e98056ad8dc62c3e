#include "tools/serve/group_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/model/syntax.h"
#include "net/client/keyring.h"
#include "net/replication/etcd/login.h"
#include "tools/serve/log/log.h"
#include "tools/serve/readers.h"

namespace sluice {
namespace {

Reader into_members(std::vector<replication::EtcdMember>& members) {
  return [&members](std::string_view urls) {
    return replication::parse_members(urls).map(
        [&](const auto& given) { members.insert(members.end(), given.begin(), given.end()); });
  };
}

Reader into_prefix(std::string& prefix) {
  return [&prefix](std::string_view text) -> Result<> {
    if (text.empty() || printable(text) != text) return usage_error("must be text, as /sluice/");
    prefix = std::string(text) + (text.ends_with('/') ? "" : "/");
    return {};
  };
}

Reader into_log_limit(std::size_t& bytes) {
  return [&bytes](std::string_view text) -> Result<> {
    SLUICE_TRY(into_bytes(bytes)(text));
    return bytes < limits::mib ? usage_error("must be 1Mi or more") : Result<>();
  };
}

bool is_wildcard(const Address& address) {
  return address.host == "0.0.0.0" || address.host == "::";
}

Result<> complete_etcd_access(GroupFlags& flags) {
  replication::Options& node = flags.node;
  const bool has_files = node.etcd_tls != client::Credentials{};
  const bool has_user = !flags.etcd_user.empty();
  if (node.etcd_tls.cert_file.empty() != node.etcd_tls.key_file.empty()) {
    return usage_error("--etcd-cert and --etcd-key must be given together");
  }
  if (has_user == flags.etcd_password_file.empty()) {
    return usage_error("--etcd-user and --etcd-password-file must be given together");
  }
  if (has_files && !std::ranges::all_of(node.etcd, &replication::EtcdMember::tls)) {
    return usage_error("--etcd-ca and --etcd-cert need URLs with https://");
  }
  const bool has_identity = has_user || !node.etcd_tls.cert_file.empty();
  for (const replication::EtcdMember& member : node.etcd) {
    if (is_loopback(member.address) || (member.tls && has_identity)) continue;
    return usage_error(fmt::format(
        "--etcd: {} is beyond loopback, and whoever can use it can act as an admin; it needs "
        "https://, with --etcd-cert and --etcd-key or with --etcd-user and --etcd-password-file",
        to_string(member)));
  }
  if (has_files) SLUICE_TRY(client::Keyring().refresh(node.etcd_tls));
  if (!has_user) return {};
  SLUICE_TRY(replication::read_password(flags.etcd_password_file));
  node.etcd_login =
      std::make_shared<replication::EtcdLogin>(flags.etcd_user, flags.etcd_password_file);
  return {};
}

}  // namespace

std::vector<Option> group_options(GroupFlags& flags) {
  replication::Options& node = flags.node;
  return {
      {"--etcd", "URL[,URL...]",
       "Be one node of a group, through this etcd, which nothing else may use",
       into_members(node.etcd), Use::Repeated},
      {"--etcd-prefix", "PREFIX", "The group's keys start so (default: /sluice/)",
       into_prefix(node.prefix)},
      {"--etcd-ca", "FILE", "Who vouches for etcd (default: the system's authorities)",
       into_path(node.etcd_tls.ca_file)},
      {"--etcd-cert", "FILE", "This node's certificate toward etcd",
       into_path(node.etcd_tls.cert_file)},
      {"--etcd-key", "FILE", "That certificate's private key", into_path(node.etcd_tls.key_file)},
      {"--etcd-user", "NAME", "The user that this node is to etcd", into(flags.etcd_user)},
      {"--etcd-password-file", "FILE", "That user's password", into_path(flags.etcd_password_file)},
      {"--advertise", "HOST:PORT", "Where the other nodes reach this one (default: as --listen)",
       into_tcp(flags.advertise)},
      {"--node-ca", "FILE", "Who vouches for the other nodes (default: the system's authorities)",
       into_path(flags.node_authorities)},
      {"--max-etcd-log", "SIZE", "Refuse writes while this much cannot be trimmed (default: 512Mi)",
       into_log_limit(node.log_bytes_max)},
      {"--accept-one-copy", "", "As the leader, trim the log even if no follower holds it",
       into(node.accept_one_copy)}};
}

Result<> complete_group(GroupFlags& flags, const std::optional<Address>& listen,
                        const SecurityOptions& security) {
  replication::Options& node = flags.node;
  if (!flags.is_given()) {
    const bool meant_a_group = node.etcd_tls != client::Credentials{} || !flags.etcd_user.empty() ||
                               !flags.etcd_password_file.empty() || flags.advertise ||
                               !flags.node_authorities.empty() || node.accept_one_copy ||
                               node.prefix != replication::Options().prefix;
    return meant_a_group ? usage_error("the flags of a group need --etcd") : Result<>();
  }
  if (!listen) return usage_error("--etcd needs --listen, where the other nodes connect");
  const Address& advertised = flags.advertise.value_or(*listen);
  if (is_wildcard(advertised) || (flags.advertise && advertised.port == 0)) {
    return usage_error(
        "--advertise must name the host and port at which other nodes reach this one");
  }
  if (!flags.node_authorities.empty() && !security.uses_tls()) {
    return usage_error("--node-ca needs --tls-cert and --tls-key");
  }
  SLUICE_TRY(complete_etcd_access(flags));
  if (security.uses_tls()) {
    node.node_tls = {.ca_file = flags.node_authorities};
    SLUICE_TRY(client::Keyring().refresh(*node.node_tls));
  }
  node.log = [](service::Severity severity, std::string_view text) { write_log(severity, text); };
  return {};
}

void log_group(const replication::Options& node) {
  std::string urls;
  for (const replication::EtcdMember& member : node.etcd) {
    urls += (urls.empty() ? "" : ",") + to_string(member);
  }
  write_log(
      service::Severity::Info,
      "joining a group; its etcd must be dedicated to sluice and never a cluster's own, since "
      "sluice compacts all of its history",
      {{"etcd", urls}, {"prefix", node.prefix}});
}

}  // namespace sluice
