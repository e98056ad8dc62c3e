#pragma once

#include <functional>
#include <string>

#include "tools/gate/cluster/client.h"

namespace sluice::gate::install {

// Visits each APIService of Kueue's groups that leads into the client's own namespace, with its
// path. Any other is Kueue's, or that of its CRDs. Returns whether all that sluice serves were
// there.
Result<bool> for_each_api_service(
    cluster::Client& api,
    const std::function<Result<>(const std::string& path, const codec::Json& service)>& visit);

}  // namespace sluice::gate::install
