#pragma once

#include <cstdint>

namespace sluice {

// Connections must leave file descriptors for the store, which fails if it cannot open a file.
enum class Descriptors : std::uint8_t {
  Plenty,
  Scarce,    // Enough to tell a new connection why it is refused.
  Reserved,  // Not even that: a listener closes it at once.
};

// How things stand in this process now.
Descriptors descriptors_left();

// Raises the soft limit, whose usual 1024 is far below that on connections, to the hard one.
void allow_all_descriptors();

}  // namespace sluice
