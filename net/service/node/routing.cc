#include "net/service/node/routing.h"

namespace sluice::service {

Destination route(const Need& need, api::ServerRole role, bool is_ready, Revision shown) {
  // A lone server leaves refusals to its sessions. A leader's would wait there for its lease.
  if (role == api::ServerRole::Alone) return Destination::Here;
  if (role == api::ServerRole::Leader) return is_ready ? Destination::Here : Destination::Refused;

  if (need.leader) return is_ready ? Destination::Leader : Destination::Refused;
  if (!is_ready && !need.even_if_unready) return Destination::Refused;
  const bool has_revision = need.revision && *need.revision <= shown;
  return has_revision ? Destination::Here : Destination::HereAfterCatchUp;
}

}  // namespace sluice::service
