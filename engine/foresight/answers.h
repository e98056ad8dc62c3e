#pragma once

#include <vector>

#include "engine/foresight/excerpt.h"

// Engine's explain(), estimate() and what_if(). Each reads the live books for a bounded time,
// and leaves all that needs a second engine to its sequel.
namespace sluice::foresight {

Result<Sequel<Explanation>> explain(const Live& live, const Key& unit, const Inquiry& inquiry);
Result<Sequel<Estimates>> estimate(const Live& live, const Key& queue, const Inquiry& inquiry);
Result<Sequel<Consequences>> what_if(const Live& live, std::vector<Transaction> files,
                                     const Inquiry& inquiry);

}  // namespace sluice::foresight
