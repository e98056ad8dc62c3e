#pragma once

#include <string_view>

namespace sluice {

// On a unit: its controller ends it when its pods are gone. Such a unit stays charged even if it
// loses its owner, since the pods of an orphaned job run on.
inline constexpr std::string_view live_pods_finalizer = "sluice/live-pods";

}  // namespace sluice
