#pragma once

#include "net/rest/call.h"
#include "net/rest/messages/messages.h"

// The reads that are for people, and that the web page makes. An error means that nothing is under
// way.
namespace sluice::rest {

Result<> search_units(const Call& call);
Result<> describe_unit(const Call& call);

}  // namespace sluice::rest
