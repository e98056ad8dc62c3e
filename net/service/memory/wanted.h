#pragma once

#include <vector>

#include "engine/model/transaction.h"

namespace sluice::service {

// An object that a request needs in memory. Only a unit can be anywhere else.
struct Wanted {
  Key key;
  bool whole = false;  // With its large fields.
};

// Adds the units that the transaction names.
void add_wanted(const Transaction& transaction, std::vector<Wanted>& wanted,
                bool only_whole = false);

std::size_t size_of_request(const Transaction& transaction);  // Roughly, while it waits.

}  // namespace sluice::service
