#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/model/transaction.h"

// The answers to "why does it wait", "when will it start" and "what if"; docs/explain.md describes
// them. The numbers of the enumerations travel in the protocol.
namespace sluice {

// A unit that an answer mentions. One that the caller may not read has no namespace and no name.
struct UnitSummary {
  Text ns;
  Text name;
  Text cluster_queue;
  Phase phase = Phase::Pending;
  std::int32_t priority = 0;
  Amounts amounts;  // What it is charged or holds, or else what it asks for.
  List<Text> flavors;
};

struct LinePosition {
  std::int64_t in_cluster_queue = 0;  // Both count the units ahead.
  std::int64_t in_local_queue = 0;
  std::int64_t waiting = 0;  // In the cluster queue, with this one.
  List<UnitSummary> ahead;   // The first few.
};

enum class QuotaField : std::uint8_t { NominalQuota, BorrowingLimit };

struct ResourceStanding {
  Text name;
  Amount requested = 0;  // With what the unit's earlier pod sets would take of the same flavor.
  Amount free = 0;
  Amount missing = 0;   // More than the difference, if a limit was lowered under running units.
  Amount capacity = 0;  // What would be free if nothing ran.
  // The tightest limit: a borrowing limit, or all the quota of the tree's root.
  QuotaField limit = QuotaField::NominalQuota;
  Key limited_by;
};

// A member's part in the resources that are short.
struct QueueUse {
  Key member;  // A cluster queue, or a cohort that withholds.
  Amounts used;
  Amounts nominal;
  Amounts withheld;  // Idle, and kept from the unit by the member's lending limit.
};

// One flavor, for one pod set's requests in one resource group.
struct FlavorStanding {
  Text pod_set;
  Text name;
  Text unsuitable;  // Why the pods cannot run there. If set, the rest is empty.
  List<ResourceStanding> resources;
  // Who has what is short, below the limits that bind: the largest few.
  List<QueueUse> queues;
  List<UnitSummary> holders;
  std::int64_t holder_count = 0;  // Of the resource that has most.
};

struct QuotaRaise {
  Text resource;
  Text flavor;
  Key object;  // A cluster queue or a cohort.
  QuotaField field = QuotaField::NominalQuota;
  Amount from = 0;
  Amount to = 0;
};

// A change that was tried in a second engine, and got the unit its reservation.
struct Remedy {
  Text summary;
  List<QuotaRaise> quota;  // All of these together, or else the priority or the time limit.
  std::optional<std::int32_t> priority;
  std::int64_t preempts = 0;  // If any, the reservation follows their release.
  std::int64_t also_admits = 0;
  bool smallest = false;               // Every lower value of each figure was tried, and fails.
  std::optional<Duration> time_limit;  // The longest with which it ends before a planned start.
};

struct SpareQuota {
  Text resource;
  Text flavor;
  Amount amount = 0;
};

// When the first waiting unit of a scope with backfill is to start.
struct BackfillPlan {
  Key scope;         // A cluster queue or a cohort.
  UnitSummary unit;  // With the amounts and flavors that are planned for it.
  // Absent if it needs quota of a unit that declares no run time.
  std::optional<Timestamp> start;
  std::optional<Timestamp> end;  // Absent too if it declares none itself.
  List<SpareQuota> spare;        // What the scope will have left of those, once it has started.
};

struct StartEstimate {
  std::optional<Timestamp> time;
  Text unknown;  // Why there is no time.
  List<Text> assumptions;
};

struct Explanation {
  Key unit;
  Revision revision{};  // The state that it is about, and when that was.
  Timestamp time;
  Phase phase = Phase::Pending;
  Text reason;
  Text message;  // One sentence.
  List<Text> notes;
  Text local_queue;
  Text cluster_queue;
  std::int32_t priority = 0;
  Box<LinePosition> position;  // Of a queued unit.
  List<FlavorStanding> flavors;
  List<UnitSummary> victims;  // Evicted units whose quota it waits for: the first few.
  std::int64_t victim_count = 0;
  List<CheckState> checks;  // Those that are not ready.
  List<Remedy> remedies;
  Text remedies_unknown;     // Why there may be others.
  Box<StartEstimate> start;  // Of a unit that is yet to be admitted.
  Box<BackfillPlan> plan;    // That of a waiting unit's scope, be it for this unit or another.
};

struct UnitStart {
  Text ns;
  Text name;
  Timestamp time;
};

// The start estimates of one cohort tree.
struct Estimates {
  Revision revision{};
  Timestamp time;
  List<Key> local_queues;  // All that it covers.
  List<UnitStart> starts;  // Earliest first.
  Text unknown;            // Why their other waiting units have none.
  List<Text> assumptions;
  List<BackfillPlan> plans;
};

enum class Fate : std::uint8_t {
  Admitted,
  Reserved,    // Its admission checks come next.
  Preempting,  // It holds quota, and is reserved when its victims are released.
  Preempted,
  Evicted,  // It loses its reservation for another reason.
  Waiting,  // It is new, or has a new reason.
  Ended,    // Finished or deleted.
};

struct Consequence {
  Fate fate = Fate::Waiting;
  UnitSummary unit;  // As it would be afterwards.
  bool is_new = false;
  Text reason;
  Text message;
};

struct Consequences {
  Revision revision{};
  List<Consequence> units;    // By fate, then in the order of events.
  std::int64_t unlisted = 0;  // Past the bound of that list.
  Text unknown;               // If set, the list is only how it would begin, and this says why.
  List<Text> notes;
};

// The objects of one file, which are applied in one transaction.
using Manifest = List<Box<Definition>>;

// What applying a file does with one of its objects.
Operation application_of(const Box<Definition>& definition, bool keep_suspension = false);
// One transaction for each file.
std::vector<Transaction> applications_of(const std::vector<Manifest>& files);

}  // namespace sluice
