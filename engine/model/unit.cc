#include "engine/model/unit.h"

#include <algorithm>
#include <array>
#include <bit>
#include <climits>

#include "engine/model/reasons.h"

namespace sluice {
namespace {

constexpr std::array<std::string_view, 6> phase_names{"pending",  "reserved", "admitted",
                                                      "evicting", "finished", "inactive"};

}  // namespace

Phase phase_of(const UnitSpec& spec, const UnitStatus& status) {
  if (is_true(status.conditions, condition::finished)) return Phase::Finished;
  if (!status.admission) return spec.active ? Phase::Pending : Phase::Inactive;
  if (is_true(status.conditions, condition::evicted)) return Phase::Evicting;
  return is_true(status.conditions, condition::admitted) ? Phase::Admitted : Phase::Reserved;
}

std::string_view to_string(Phase phase) { return phase_names.at(static_cast<std::size_t>(phase)); }

std::optional<Phase> parse_phase(std::string_view text) {
  const auto* found = std::ranges::find(phase_names, text);
  if (found == phase_names.end()) return std::nullopt;
  return static_cast<Phase>(found - phase_names.begin());
}

std::string_view outcome_of(const UnitStatus& status) {
  const Condition* finished = find_true(status.conditions, condition::finished);
  if (finished == nullptr) return {};
  return finished->reason == reason::succeeded ? outcome::succeeded : outcome::failed;
}

const UnitProgress& progress_of(const UnitStatus& status) {
  static const UnitProgress none;
  return status.progress ? *status.progress : none;
}

std::vector<std::size_t> awaited_places(std::string_view awaited, std::string_view except) {
  std::vector<std::size_t> places;
  for (std::size_t at = 0; at < awaited.size(); ++at) {
    unsigned bits = static_cast<unsigned char>(awaited[at]);
    if (at < except.size()) bits &= ~unsigned{static_cast<unsigned char>(except[at])};
    for (; bits != 0; bits &= bits - 1) places.push_back(at * CHAR_BIT + std::countr_zero(bits));
  }
  return places;
}

const Condition* explaining_condition(const UnitSpec& spec, const UnitStatus& status) {
  const Conditions& conditions = status.conditions;
  const Condition* found = nullptr;
  switch (phase_of(spec, status)) {
    case Phase::Finished:
      return find_condition(conditions, condition::finished);
    case Phase::Evicting:
      return find_condition(conditions, condition::evicted);
    case Phase::Admitted:
    case Phase::Reserved:
      found = find_condition(conditions, condition::admitted);
      break;
    case Phase::Inactive:
      // Only the eviction says why the engine deactivated it.
      found = find_true(conditions, condition::evicted);
      if (found != nullptr && !found->reason.view().starts_with("Deactivated")) found = nullptr;
      break;
    case Phase::Pending:
      break;
  }
  return found != nullptr ? found : find_condition(conditions, condition::quota_reserved);
}

}  // namespace sluice
