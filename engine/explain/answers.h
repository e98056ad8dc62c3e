#pragma once

#include <vector>

#include "engine/explain/state_copy.h"

// Engine's explain(), estimate() and what_if(). Each reads the live books for a bounded time,
// and leaves all that needs a second engine to its deferred part.
namespace sluice::explain {

Result<Deferred<Explanation>> explain(const Live& live, const Key& unit, const Inquiry& inquiry);
Result<Deferred<Estimates>> estimate(const Live& live, const Key& queue, const Inquiry& inquiry);
Result<Deferred<Consequences>> what_if(const Live& live, std::vector<Transaction> files,
                                       const Inquiry& inquiry);

}  // namespace sluice::explain
