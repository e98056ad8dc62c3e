#pragma once

#include <memory>

#include "net/kube/call.h"

namespace sluice::kube {

// Streams the changes to a collection, or to one object, as a line of JSON each. An error that it
// returns has not been answered.
Result<std::unique_ptr<Job>> watch(Loop& loop, const Call& call, const Request& request);

}  // namespace sluice::kube
