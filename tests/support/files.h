#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace sluice::test {

// Every file below a directory, with its bytes.
std::map<std::string, std::string> files_in(const std::string& directory);
void write_file(const std::string& path, std::string_view bytes);  // With the directories above it.
void flip_bit(const std::string& path, std::size_t offset, int bit = 0);

}  // namespace sluice::test
