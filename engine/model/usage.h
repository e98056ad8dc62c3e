#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/text.h"
#include "engine/model/time.h"

// What units have used over a range of time.
namespace sluice {

// The numbers travel in the protocol.
enum class UsageGrouping : std::uint8_t { Queue, Namespace, Owner };

// Totals are kept by the hour, so both times are rounded down to one.
struct UsageQuery {
  Timestamp since;
  std::optional<Timestamp> until;  // If absent or in the future: up to this moment.
  UsageGrouping by = UsageGrouping::Queue;
  std::vector<Text> namespaces;  // Empty means all.
};

struct ResourceHours {
  Text name;
  double hours = 0;  // For which one of it was charged to quota: a core, a byte, a GPU.

  bool operator==(const ResourceHours&) const = default;
};

struct UsageTotal {
  Text ns;
  Text queue;                            // A local queue; empty in a total by namespace.
  std::vector<ResourceHours> resources;  // By name.
  std::uint64_t admissions = 0;
  // Before those admissions, each from the unit's creation or its last eviction.
  Duration wait_mean{};
  Duration wait_max{};
  std::uint64_t preemptions = 0;  // Of these units, by any other.
  Text owner;                     // A total by owner has this, and no namespace or queue.

  bool operator==(const UsageTotal&) const = default;
};

struct UsageReport {
  Timestamp since;  // The range that was counted.
  Timestamp until;
  std::vector<UsageTotal> totals;  // By namespace and queue, without those that have nothing.
};

}  // namespace sluice
