#pragma once

#include "engine/explain/scratch_engine.h"

// Start times, from playing a scratch engine forward with the declared run times. That uses it up.
namespace sluice::explain {

StartEstimate estimate_start(const Inquiry& inquiry, ScratchEngine& scratch, const Key& unit);

// Fills in the starts, the assumptions and why the rest is unknown.
void estimate_starts(const Inquiry& inquiry, ScratchEngine& scratch, Estimates& estimates);

}  // namespace sluice::explain
