#pragma once

#include <cstddef>
#include <string_view>

#include "engine/model/error.h"

namespace sluice::protocol {

// The length of the Cap'n Proto message that `bytes` starts with, or 0 if it is not all there yet.
// One with more than limits::frame_segments_max segments or `bytes_max` bytes is refused as soon as
// its first bytes say so.
Result<std::size_t> frame_size(std::string_view bytes, std::size_t bytes_max);

// Whether these first bytes of a connection are HTTP's. A frame's second byte is never a letter.
bool starts_like_http(std::string_view bytes);

}  // namespace sluice::protocol

namespace sluice::limits {

// A native frame with more ends its connection. Cap'n Proto's own readers stop here too.
inline constexpr std::size_t frame_segments_max = 512;

}  // namespace sluice::limits
