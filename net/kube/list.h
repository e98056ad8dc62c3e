#pragma once

#include <memory>

#include "net/kube/body.h"
#include "net/kube/call.h"

// Responses that are lists. One is sent a page at a time, as fast as the client reads, and all of
// it is from one revision. An error that these return has not been answered.
namespace sluice::kube {

Result<std::unique_ptr<Job>> list(const Call& call, const Request& request);

// Deletes what the selectors match, a page in each transaction, and answers with those objects.
Result<std::unique_ptr<Job>> delete_collection(const Call& call, const Request& request,
                                               BodyType type);

// A queue's waiting units in their order, as Kueue's visibility API has them.
Result<> list_pending(const Call& call, const Request& request);

}  // namespace sluice::kube
