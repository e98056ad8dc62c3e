#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/model/object.h"

namespace sluice {

// One pair's quota at one node. A cohort's is what its members can share.
struct QuotaUse {
  Text resource;
  Text flavor;
  Amount nominal = 0;
  Amount used = 0;      // Evicted units included.
  Amount borrowed = 0;  // The part of that above the nominal quota.
  Amount lent = 0;      // These two make up the rest of the nominal quota.
  Amount free = 0;
};

struct NodeOverview {
  Text name;
  Text parent;
  bool is_cohort = false;
  std::int64_t waiting = 0;  // These two are zero for a cohort.
  std::int64_t running = 0;
  std::vector<QuotaUse> quotas;
};

struct OverviewQuery {
  Text cluster_queue;     // Whose waiting units to show. Empty means all, even of no queue.
  List<Text> namespaces;  // Whose units to count and show. Empty means all.

  bool covers(const Text& ns) const {
    return namespaces.empty() || std::ranges::count(namespaces, ns) > 0;
  }
};

// The state at a glance.
struct Overview {
  static constexpr std::size_t nodes_max = 500;
  static constexpr std::size_t waiting_max = 50;

  std::vector<NodeOverview> nodes;  // A cohort comes before its members.
  std::size_t queues_left_out = 0;
  std::int64_t backlog = 0;        // Queued units, whatever their queue.
  std::int64_t waiting_count = 0;  // Those of the queue that was asked for,
  std::vector<ObjectPtr> waiting;  // and the first of them by priority and arrival.
};

class Books;

// Its cost follows the number of queues, not that of units.
Overview overview_of(Books& books, const OverviewQuery& query);

}  // namespace sluice
