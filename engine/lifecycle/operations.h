#pragma once

#include "engine/lifecycle/author.h"
#include "engine/lifecycle/writes.h"

namespace sluice {

// Checks the precondition and carries out the action. After a refusal the draft must be undone.
Written perform(Draft& draft, const EngineOptions& options, const Author& author,
                const Operation& operation);

// The unit that op::Claim on that local queue or unit would take, or null.
const Object* next_to_claim(const Books& books, const Key& key, const Author& author);

// How many of those in a row would take one: up to `most`, and as many as fit in one reply.
std::size_t count_to_claim(const Books& books, const Key& key, const Author& author,
                           std::size_t most);

}  // namespace sluice
