#pragma once

#include "net/kube/call.h"

namespace sluice::rest {

// GET /sluice/v1/usage. It responds now or in a later turn.
void answer_usage(service::Session& session, http::Responder& responder,
                  const kube::Request& request);

}  // namespace sluice::rest
