#pragma once

#include <cstddef>
#include <string>

// What a running process takes from its machine.
namespace sluice::test {

std::size_t resident_bytes(int pid);
std::size_t peak_resident_bytes(int pid);
std::size_t open_descriptors(int pid);

// The blocks of all files under it, which may come and go meanwhile.
std::size_t bytes_on_disk(const std::string& directory);

}  // namespace sluice::test
