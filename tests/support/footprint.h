#pragma once

#include <cstddef>
#include <string>

// What a running process takes from its machine.
namespace sluice::test {

// A sanitizer takes memory of its own, and does not get on with preloaded libraries.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
inline constexpr bool sanitized = true;
#else
inline constexpr bool sanitized = false;
#endif

std::size_t resident_bytes(int pid);
std::size_t peak_resident_bytes(int pid);
std::size_t open_descriptors(int pid);

// The blocks of all files under it, which may come and go meanwhile.
std::size_t bytes_on_disk(const std::string& directory);

}  // namespace sluice::test
