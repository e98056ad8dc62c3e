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

}  // namespace sluice
