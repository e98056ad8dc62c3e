#pragma once

#include <memory>

#include "net/kube/call.h"

namespace sluice::kube {

// Streams the changes to a collection, or to one object, as a line of JSON each. An error that it
// returns has not been answered.
Result<std::unique_ptr<Job>> watch(Loop& loop, const Call& call, const Request& request);

// Answers with a stream of one ERROR event, which is how kube-apiserver refuses a revision.
void refuse_watch(const Call& call, const http::Response& status);

}  // namespace sluice::kube
