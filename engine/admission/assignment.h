#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/admission/candidates.h"

// One pass over a unit's pod sets that gives each a flavor for every resource group it touches.
namespace sluice {

// From worst to best.
enum class Grade : std::uint8_t {
  NoFit,
  Blocked,  // Preemption could supply the quota, but there are no victims.
  Preempt,  // It would take a victim in the unit's own queue.
  Reclaim,  // It would take victims in other queues only, or evicted units' leaving.
  Fit,
};

// From least to most severe.
enum class Misfit : std::uint8_t { WaitingForQuota, ExceedsMaxQuota, NoMatchingFlavor };

using Counts = absl::InlinedVector<std::int32_t, 2>;  // Pods, for each pod set.
// From a pod set and a resource group to a position among the group's flavors.
using FlavorPositions = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;

struct PassOptions {
  enum class Standard : std::uint8_t {
    Any,       // Preemption is an option.
    Fit,       // Every grade but Fit counts as NoFit.
    Capacity,  // As if the tree were empty.
  };

  Counts counts;
  Standard standard = Standard::Any;
  UsageKind committed = UsageKind::Committed;  // What counts as committed usage.
  FlavorPositions starts;  // Scans that are not listed start at the first flavor.
  bool explain = false;
};

struct Assignment {
  struct Pick {
    std::size_t pod_set = 0;
    Cell* cell = nullptr;
    Amount amount = 0;
  };

  Counts counts;
  absl::InlinedVector<Pick, 4> picks;
  Needs needs;                                    // The picks, summed by pair.
  absl::InlinedVector<const Cell*, 4> contested;  // Those whose grade is not Fit.
  int level = 0;                                  // The highest borrowing level.
  std::optional<Misfit> misfit;                   // If set, the above are incomplete.
  FlavorPositions early_stops;  // Where scans stopped before their group's last flavor.
  std::string explanation;      // Of what does not fit, if that was asked for.
};

Assignment assign_flavors(const Contender& contender, const Demand& demand,
                          const PassOptions& options);

// Whether a positive request for a resource that the queue does not cover keeps a unit out.
bool must_be_covered(const Text& resource, const Settings& settings);

// Requires an assignment with no misfit.
Admission to_admission(const Contender& contender, const Assignment& assignment);

}  // namespace sluice
