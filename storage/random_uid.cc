#include "storage/random_uid.h"

#include <random>

namespace sluice::storage {

Uid random_uid() {
  thread_local std::random_device device;
  std::uniform_int_distribution<std::uint64_t> any;
  // The bits that mark a random UUID.
  return {(any(device) & ~0xf000ULL) | 0x4000, (any(device) >> 2) | (1ULL << 63)};
}

}  // namespace sluice::storage
