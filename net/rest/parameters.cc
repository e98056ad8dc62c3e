#include "net/rest/parameters.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"

namespace sluice::rest {

tl::unexpected<Error> bad_parameter(std::string_view name, std::string_view value,
                                    std::string_view rule) {
  return fail(Code::Malformed, fmt::format("{} must be {}, not {}", name, rule, quote(value)));
}

Result<Phase> phase_named(std::string_view parameter, std::string_view value) {
  if (const std::optional<Phase> phase = parse_phase(value)) return *phase;
  return bad_parameter(parameter, value,
                       "pending, reserved, admitted, evicting, finished or inactive");
}

Result<Text> outcome_parameter(const kube::Request& request) {
  const std::string_view end = request.parameter("outcome");
  if (end.empty() || end == outcome::succeeded || end == outcome::failed) return end;
  return bad_parameter("outcome", end, "succeeded or failed");
}

}  // namespace sluice::rest
