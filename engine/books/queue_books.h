#pragma once

#include <absl/container/btree_map.h>

#include <map>
#include <optional>
#include <utility>

#include "engine/books/backlog.h"
#include "engine/books/victim_index.h"

// What the engine knows of each queue. A book exists while the queue does or anything refers to
// it, since objects come and go in any order.
namespace sluice {

using UnitsInOrder = absl::btree_map<QueueOrder, const Object*>;
using UnitsByOwner = absl::btree_map<std::pair<Text, QueueOrder>, const Object*>;
using UnitsByRevision = absl::btree_map<Revision, const Object*>;

struct Usage {
  Load reserved = 0;  // By charged units, admitted or not.
  Load admitted = 0;

  bool operator==(const Usage&) const = default;
};

struct UnitCounts {
  std::int64_t reserving = 0;
  std::int64_t admitted = 0;

  bool operator==(const UnitCounts&) const = default;
};

struct ClusterQueueBook;

struct LocalQueueBook {
  Key key;
  ObjectPtr object;
  ClusterQueueBook* cluster_queue = nullptr;  // Set while the object exists.

  bool is_open = false;  // Running, and in a selected namespace. Valid while its tree is built.
  std::shared_ptr<SearchIndex> own_index;  // Used if its cluster queue orders by usage.
  Backlog ready;
  UnitsInOrder others;       // Every other unit that is not finished.
  WaitingUnits backing_off;  // Those of them that are queued.
  UnitsInOrder claimable;
  UnitsByOwner claimable_by_owner;
  UnitsByOwner reporting_no_worker;
  std::int64_t queued = 0;
  UnitCounts counts;
  std::map<Pair, Usage> usage;
  std::map<Key, std::int64_t> units_by_class;  // Those that name a priority class.

  const LocalQueueSpec& spec() const { return object->spec_as<LocalQueueSpec>(); }
  bool exists() const { return object && !object->metadata().deletion_time; }
  bool is_running() const { return exists() && spec().stop_policy == StopPolicy::None; }
  // Null unless that owner's commands wait for a worker.
  const Object* first_to_report_no_worker(const Text& owner) const {
    const auto first = reporting_no_worker.lower_bound({owner, QueueOrder()});
    return first != reporting_no_worker.end() && first->first.first == owner ? first->second
                                                                             : nullptr;
  }
};

struct PairBook {
  Usage usage;
  Load evicted = 0;  // The part of the reserved usage that is on its way back.
  Load held = 0;
  std::size_t users = 0;           // Units and holds, which may be charged nothing.
  std::size_t positive_users = 0;  // Those that are charged something.
  VictimIndex victims;
  VictimIndex holds;
  VictimIndex evicted_units;
  Cell* cell = nullptr;  // Set while the queue's tree is built.
};

struct TreeQueue;

struct ClusterQueueBook {
  Text name;
  ObjectPtr object;
  // From its annotations.
  bool external = false;
  std::optional<Duration> release_deadline;
  std::optional<Duration> minimum_run_time;
  std::optional<Duration> max_grace;
  std::optional<Duration> default_time_limit;

  std::map<Key, LocalQueueBook*> local_queues;
  std::shared_ptr<SearchIndex> index;  // Used unless it orders them by usage.
  UnitsInOrder reserved;
  UnitsByRevision holds;
  UnitCounts counts;
  OwnerBooks owners;
  std::map<Pair, PairBook> pairs;
  TreeQueue* in_tree = nullptr;  // Set while its tree is built.

  Key key() const { return {Kind::ClusterQueue, {}, name}; }
  const ClusterQueueSpec& spec() const { return object->spec_as<ClusterQueueSpec>(); }
  bool exists() const { return object && !object->metadata().deletion_time; }
};

}  // namespace sluice
