#pragma once

#include <cstdint>

namespace sluice {

// Scatters consecutive numbers, one to one and alike in every run (the SplitMix64 finalizer).
constexpr std::uint64_t mix(std::uint64_t value) {
  value = (value ^ (value >> 30U)) * 0xbf58476d1ce4e5b9U;
  value = (value ^ (value >> 27U)) * 0x94d049bb133111ebU;
  return value ^ (value >> 31U);
}

}  // namespace sluice
