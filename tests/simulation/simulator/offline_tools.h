#pragma once

#include <string>

#include "tests/simulation/simulator/machine.h"

// What an operator does to a store's files while no server runs. The history records each.
namespace sluice::test {

// The power may fail in the middle of these two.
void compact_offline(Context& context, Machine& machine);
// Turns the store into one of format 1, and cuts the power during some tries to upgrade it.
void interrupt_an_upgrade(Context& context, Machine& machine);
// Requires a backup that was answered. The machine then serves from `directory`.
void restore_backup(Context& context, Machine& machine, const std::string& backup,
                    const std::string& directory);

void verify_offline(Context& context, Machine& machine);
// Flips a bit in a copy, and tries to open that. Requires that the journal has been read.
void damage_copy(Context& context, Machine& machine);

}  // namespace sluice::test
