#pragma once

#include <cstddef>
#include <string>

// This process's memory, as the system and the allocator see it. Any thread may call these.
namespace sluice {

// The least of the machine's memory and the limits of the process's control group and those above
// it. `root` is where /proc and /sys are looked for.
std::size_t available_memory(const std::string& root = "/");

// Starts the allocator's thread that gives freed memory back within seconds. It sleeps while there
// is none.
void release_freed_memory_in_background();

// If it is anywhere near, what has been freed is given back before the answer.
bool is_resident_above(std::size_t bytes);

}  // namespace sluice
