#include "net/protocol/framing.h"

#include <endian.h>
#include <fmt/core.h>

#include <cstdint>
#include <cstring>

namespace sluice::protocol {

// A frame starts with a table of 32-bit numbers, padded to a word: the count of segments less one,
// then the size of each in words.
Result<std::size_t> frame_size(std::string_view bytes, std::size_t bytes_max) {
  constexpr std::size_t word = 8;
  const std::size_t entries_here = bytes.size() / sizeof(std::uint32_t);
  const auto entry = [bytes](std::size_t index) -> std::uint64_t {
    std::uint32_t value = 0;
    std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
    return le32toh(value);
  };
  if (entries_here == 0) return 0;

  const std::uint64_t segments = entry(0) + 1;
  if (segments > limits::frame_segments_max) {
    return fail(Code::Malformed,
                fmt::format("this is not sluice's native protocol: a frame claims {} segments, and "
                            "{} are allowed",
                            segments, limits::frame_segments_max));
  }
  std::uint64_t size = (segments / 2 + 1) * word;
  for (std::size_t index = 1; index <= segments && index < entries_here; ++index) {
    size += entry(index) * word;
  }
  if (size > bytes_max) {
    return fail(Code::TooLarge,
                fmt::format("a frame claims {} bytes, and {} are allowed", size, bytes_max));
  }
  return size <= bytes.size() ? size : 0;
}

bool starts_like_http(std::string_view bytes) {
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  return bytes.size() >= 2 && is_capital(bytes[0]) && is_capital(bytes[1]);
}

}  // namespace sluice::protocol
