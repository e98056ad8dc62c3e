#pragma once

#include <string>

#include "tools/manifests/kind_table.h"

namespace sluice::gate {

// As YAML: the service account "sluice-gate" in that namespace, with the permissions that it needs.
std::string rbac_manifest(const manifests::KindTable& kinds, const std::string& space,
                          bool follows_namespaces, bool from_kueue);

}  // namespace sluice::gate
