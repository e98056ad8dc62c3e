#pragma once

#include "engine/foresight/rehearsal.h"

// Start times, from playing a rehearsal forward with the declared run times. That uses it up.
namespace sluice::foresight {

StartEstimate estimate_start(const Inquiry& inquiry, Rehearsal& rehearsal, const Key& unit);

// Fills in the starts, the assumptions and why the rest is unknown.
void estimate_starts(const Inquiry& inquiry, Rehearsal& rehearsal, Estimates& estimates);

}  // namespace sluice::foresight
