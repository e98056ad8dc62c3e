#pragma once

#include <string>

#include "tests/simulation/simulator/machine.h"

// What is done to a store's files while no server runs. Each goes into the history.
namespace sluice::test {

// The power may fail in the middle of these two.
void compact_offline(Scene& scene, Machine& machine);
// Requires a backup that was answered. The machine then serves from `directory`.
void restore_backup(Scene& scene, Machine& machine, const std::string& backup,
                    const std::string& directory);

void verify_offline(Scene& scene, Machine& machine);
// Flips a bit in a copy, and tries to open that. Requires that the journal has been read.
void damage_a_copy(Scene& scene, Machine& machine);

}  // namespace sluice::test
