#pragma once

#include "net/rest/call.h"

// The routes that change units. An error that one returns has not been answered.
namespace sluice::rest {

Result<> submit_units(const Call& call);
Result<> claim_units(const Call& call);
Result<> renew_unit(const Call& call);
Result<> finish_unit(const Call& call);
Result<> fail_unit(const Call& call);
Result<> release_unit(const Call& call);
Result<> retry_unit(const Call& call);
Result<> delete_unit(const Call& call);
Result<> transact(const Call& call);

}  // namespace sluice::rest
