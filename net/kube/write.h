#pragma once

#include "net/kube/body.h"
#include "net/kube/call.h"

// Writes to one object, each as one transaction. An error that these return has not been answered.
namespace sluice::kube {

// POST, PUT or PATCH. It works out the object that the client wants and leaves the rest to the
// engine.
Result<> write(const Call& call, const Request& request, BodyType type);

Result<> delete_object(const Call& call, const Request& request, BodyType type);

// Adds the operations that delete it, of which the deletion itself is the last. `stored` may be
// null.
void add_deletion(Transaction& transaction, const Key& key, const Object* stored,
                  const DeleteOptions& options);

}  // namespace sluice::kube
