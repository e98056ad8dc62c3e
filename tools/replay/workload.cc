#include "tools/replay/workload.h"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "engine/model/syntax.h"

namespace sluice::replay {

std::optional<double> parse_number(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<Duration> from_seconds(double seconds) {
  const std::chrono::duration<double> time(seconds);
  if (seconds < 0 || time > duration_max) return std::nullopt;
  return std::chrono::round<Duration>(time);
}

List<PodSet> one_pod(Decimals requests) {
  return {PodSet{.pod = {.requests = std::move(requests)}}};
}

tl::unexpected<Error> fault_at(std::string_view file, std::size_t line, std::string_view message) {
  return fail(Code::Malformed, fmt::format("{}:{}: {}", printable(file), line, message));
}

}  // namespace sluice::replay
