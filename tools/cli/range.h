#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "engine/model/syntax.h"

namespace sluice::cli {

struct Range {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

// Two numbers, as in "4-7". Whether they rise is for the caller to check.
inline std::optional<Range> parse_range(std::string_view text) {
  const std::optional<std::int64_t> first = parse_integer(take_until(text, '-'));
  const std::optional<std::int64_t> last = parse_integer(text);
  if (!first || !last) return std::nullopt;
  return Range{*first, *last};
}

}  // namespace sluice::cli
