#pragma once

#include <functional>

#include "net/rest/call.h"

namespace sluice::rest {

using Write = std::function<void(service::Session& session, std::uint64_t sequence,
                                 service::Reply<service::Receipt> reply)>;

// Makes the write, unless an earlier request with the call's Idempotency-Key has: then `reply` gets
// that one's receipt. `body` is the request's, parsed. An error that it returns has not been
// answered.
Result<> write_once(const Call& call, const codec::Json& body, Write write,
                    service::Reply<service::Receipt> reply);

}  // namespace sluice::rest
