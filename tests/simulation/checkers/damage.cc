// Damage is not silent, and nothing else is taken for damage: a store with a flipped bit is either
// refused untouched, with the command that helps, or has lost nothing. After crashes and failed
// writes alone, a server gives up only because its disk does.

#include <fmt/core.h>

#include "tests/simulation/checkers/checkers.h"

namespace sluice::test {
namespace {

Breach check_flipped_bit(const Damage& damage, const Timeline& timeline) {
  if (damage.opened) {
    if (damage.opened->head != damage.head) return "an older state is served";
    std::string difference = timeline.difference(damage.opened->contents, damage.head);
    return difference.empty() ? Breach() : std::move(difference);
  }
  const Error& refusal = damage.opened.error();
  if (damage.files_changed) return "the refused store was changed";
  for (const std::string& wanted : {damage.file, std::string("sluice store repair")}) {
    if (refusal.message.find(wanted) != std::string::npos) continue;
    return fmt::format("the refusal does not name {}: {}", wanted, refusal.message);
  }
  return {};
}

}  // namespace

Breach check_damage(const History& history, const Timeline& timeline) {
  for (const Stop& stop : history.stops) {
    if (stop.result || (stop.disk_failed && stop.result.error().code != Code::Damaged &&
                        stop.result.error().code != Code::Invalid)) {
      continue;
    }
    return "the server gave up on a sound store: " + to_string(stop.result.error());
  }
  for (const Damage& damage : history.damages) {
    if (const Breach breach = check_flipped_bit(damage, timeline)) {
      return fmt::format("with a bit flipped in {}, {}", damage.file, *breach);
    }
  }
  return {};
}

}  // namespace sluice::test
