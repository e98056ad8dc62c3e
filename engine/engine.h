#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/explain/inquiry.h"
#include "engine/lifecycle/author.h"
#include "engine/lifecycle/options.h"
#include "engine/model/error.h"
#include "engine/model/transaction.h"

namespace sluice {

struct Overview;
struct OverviewQuery;
struct SearchStep;
struct UnitSearch;

struct QueuePosition {
  ObjectPtr unit;
  std::size_t in_cluster_queue = 0;  // Both count from 0.
  std::size_t in_local_queue = 0;
};

// The state machine. It does no I/O and reads no clock: the same objects, inputs and times give the
// same changes. One thread at a time.
//
// To start, put() the stored state, call skip_to(), and advance() until next_deadline() is no
// longer due; that resumes unfinished cascades and creates the namespace `default`.
class Engine {
 public:
  explicit Engine(const EngineOptions& options);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Applies all operations and the admissions that follow, or refuses and leaves no trace. The
  // caller must make the changes durable, in order. A dry run returns the changes and undoes them.
  Result<Outcome> apply(const Transaction& transaction, Now now, const Author& author = {});

  // One bounded transaction of the engine's own: due timers, and the rest of long cascades. It may
  // change nothing and still have made progress.
  std::vector<Change> advance(Now now);

  // When advance() next has work. Instant{} if it has some already; empty if it has none.
  std::optional<Instant> next_deadline() const;

  // Records a change and decides nothing. Objects may arrive in any order; `change.previous` is
  // not read.
  void put(const Change& change);

  // Raises the head to at least `revision`, which may be that of a deletion or of a jump.
  void skip_to(Revision revision);
  Revision head() const;
  std::int64_t work() const;  // All that it has done, as its budgets count it.

  // Gives the claim of that epoch a full lease from `now`, with no change to store. Returns the
  // unit. Conflict if the claim has ended.
  Result<ObjectPtr> renew(const Key& unit, Revision epoch, Now now);
  // No claim expires before `instant`. For the time in which renewals could not be read.
  void extend_claims_to(Instant instant);
  // Whether op::Claim on that local queue or unit would take a unit.
  bool has_claimable(const Key& key, const Author& author = {}) const;
  // How many of those in a row would: up to `most`, and as many as fit in one reply.
  std::size_t count_claimable(const Key& key, const Author& author, std::size_t most) const;

  // A finished unit may be unloaded. The engine then only counts it, and takes it for missing, so
  // its owner must load it before anything that names it, once its retention has passed, and when
  // its namespace is being deleted. None of these is a change.
  //
  // False, with nothing done, while the engine has a use for it.
  bool unload(const Object& unit, bool outlived);
  void load(const ObjectPtr& unit, Now now);               // Its retention is judged by that clock.
  void count_unloaded(const Text& ns, std::int64_t more);  // At a start.
  // The units that others await, and that are finished or missing. A start must load those.
  std::vector<Key> ended_dependencies() const;
  void set_unloaded_filter(std::function<bool(const Key&)> may_have);
  bool has_unloaded(const Text& ns) const;  // In any namespace if it is empty.
  bool may_be_unloaded(const Key& key) const;
  // Exchanges a unit for the same version with its large fields, or without them.
  void replace(Object unit);

  ObjectPtr find(const Key& key) const;  // Null if there is none, or it is unloaded.
  std::size_t count(Kind kind) const;    // With the unloaded.
  const Settings& settings() const;
  // Visits the objects of `from.kind` in key order, from the first at or after `from`, until
  // `visit` returns false.
  void scan(const Key& from, const std::function<bool(const ObjectPtr&)>& visit) const;

  // A queue or cohort with its counters as the books stand, which the stored ones follow within a
  // second. Any other object comes back as it is. Requires the current version.
  ObjectPtr with_live_status(const ObjectPtr& object);

  // The queued units of a cluster queue or a local queue, in admission order. NotFound if the
  // queue is missing or is a stopped local queue.
  Result<std::vector<QueuePosition>> positions(const Key& queue, std::size_t offset,
                                               std::size_t limit);

  // These change nothing, and take a time that the inquiry's effort bounds. The answer is about the
  // state at this call, whenever its deferred part runs. NotFound for a missing unit or queue.
  Result<Deferred<Explanation>> explain(const Key& unit, const Inquiry& inquiry);
  Result<Deferred<Estimates>> estimate(const Key& queue, const Inquiry& inquiry);
  Result<Deferred<Consequences>> what_if(std::vector<Transaction> files, const Inquiry& inquiry);

  // engine/explain/overview.h and unit_search.h describe these.
  Overview overview(const OverviewQuery& query);
  SearchStep search(const UnitSearch& search) const;

  // Recounts the books from the objects. One line for each disagreement.
  std::vector<std::string> audit() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace sluice
