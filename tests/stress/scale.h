#pragma once

#include <cstddef>
#include <cstdlib>
#include <iostream>

#include "engine/model/limits.h"

// Each test here has a short form for every test run, and a full size for `./dev stress` and
// `./dev soak`, which also print figures. No timing is asserted.
namespace sluice::test {

inline bool full_size() { return secure_getenv("SLUICE_FULL_SIZE") != nullptr; }
inline std::size_t sized(std::size_t brief, std::size_t full) { return full_size() ? full : brief; }

template <class... Parts>
void print_figure(const Parts&... parts) {
  if (full_size()) ((std::cout << "    ") << ... << parts) << std::endl;
}

inline std::size_t in_mib(std::size_t bytes) { return bytes / limits::mib; }

}  // namespace sluice::test
