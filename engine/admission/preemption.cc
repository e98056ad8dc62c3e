#include "engine/admission/preemption.h"

#include <algorithm>

namespace sluice {
namespace {

// Saves going through every candidate only to find that all of them would not do.
bool could_be_freed(const Contender& contender, const Need& need) {
  const Load missing = need.amount - available(*need.cell, UsageKind::Planned);
  if (need.amount == 0 || missing <= 0) return true;
  const TreeQueue& own = contender.queue;
  const Load left =
      missing - freeable_in(own.pair_at(*need.cell), reaches_of(contender, Whose::Own), missing);
  return freeable_elsewhere(own, *need.cell, reaches_of(contender, Whose::Others), left) >= left;
}

}  // namespace

Victims find_victims(const Contender& contender, const Needs& needs, Contested contested) {
  // Otherwise the rules, above all fair sharing, could have queues preempt each other for ever.
  if (status_of(contender.unit).has_preempted) return {};
  for (const Need& need : needs) {
    if (!could_be_freed(contender, need)) return {};
  }
  return contender.books.settings().fair_sharing
             ? find_victims_by_share(contender, needs, contested)
             : find_victims_by_priority(contender, needs, contested);
}

bool fits_nominal_quota(const Need& need) {
  return need.cell->usage() + need.amount <= need.cell->nominal;
}

void VictimSet::take(const Candidate& candidate, std::string_view reason) {
  candidate.queue->tree->meter().add(Work::Visit);
  victims_.push_back({candidate, candidate.usage(), reason});
  gone_.remove(victims_.back().usage);
}

bool VictimSet::is_enough() const {
  return fits(needs_, UsageKind::Planned) &&
         (may_borrow_ || std::ranges::all_of(needs_, fits_nominal_quota));
}

Victims VictimSet::trimmed() {
  Victims needed{victims_.back()};
  for (auto victim = victims_.rbegin() + 1; victim != victims_.rend(); ++victim) {
    gone_.add(victim->usage);
    if (is_enough()) continue;
    gone_.remove(victim->usage);
    needed.push_back(*victim);
  }
  std::ranges::reverse(needed);
  return needed;
}

}  // namespace sluice
