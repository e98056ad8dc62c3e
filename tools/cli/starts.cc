#include "tools/cli/starts.h"

namespace sluice::cli {

std::string format_start(Timestamp start, Timestamp now) {
  return start <= now ? "now" : "in " + format_age(start - now);
}

std::string Starts::of(const Object& unit) {
  const Phase phase = phase_of(unit);
  if (phase == Phase::Admitted || phase == Phase::Finished || phase == Phase::Inactive) return "";
  const Key queue{Kind::LocalQueue, unit.key().ns, unit.spec_as<UnitSpec>().queue_name};
  if (asked_.insert(queue).second) {
    // A missing queue, or a busy server, leaves it unknown and does not spoil the listing.
    const Estimates estimates = source_.call(api::Estimate{queue}).value_or(Estimates{});
    asked_.insert(estimates.local_queues.begin(), estimates.local_queues.end());
    for (const UnitStart& start : estimates.starts) {
      known_[{Kind::Unit, start.ns, start.name}] = format_start(start.time, estimates.time);
    }
  }
  const auto found = known_.find(unit.key());
  return found != known_.end() ? found->second : "unknown";
}

}  // namespace sluice::cli
