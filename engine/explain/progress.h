#pragma once

#include "engine/explain/cause.h"

namespace sluice::explain {

// Completes a diagnosis with the unit's delay, its dependencies and its failed attempts.
void add_progress(const Inquiry& inquiry, const Books& books, const Object& unit, Diagnosis& found);

}  // namespace sluice::explain
