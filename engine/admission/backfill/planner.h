#pragma once

#include <map>
#include <optional>

#include "engine/admission/backfill/flavor_options.h"
#include "engine/admission/backfill/heads.h"
#include "engine/admission/backfill/plan.h"
#include "engine/admission/offer.h"

namespace sluice {

// Works out what the head of a scope of backfill does: it acts now, or it gets a plan. That follows
// from the books and the time; all that is kept here only saves work.
class Planner {
 public:
  static Planner& of(const TreeQueue& queue) { return of(*queue.tree, *queue.scope); }
  static Planner& of(CohortTree& tree, BackfillScope& scope);
  Planner(CohortTree& tree, BackfillScope& scope);

  bool is_current() const { return scope_.changed.empty() && decided_at_ == tree_.version(); }
  // False if the budget runs out first. Calling it again goes on from there.
  bool update(const Books& books, Timestamp now, const Budget& budget);

  // These three last from a finished update until the books change. Without a head all are null.
  const Heads::Head& head() const { return head_; }
  const Entry* acting_head() const { return acting_ ? &*acting_ : nullptr; }
  const Plan* plan() const { return plan_ ? &*plan_ : nullptr; }

  // As a tree's versions, for what a plan changes in judgements.
  std::uint64_t version() const { return version_; }
  std::uint64_t version_of(std::size_t pair) const;

 private:
  bool decide(const Books& books, const Budget& budget);
  bool load_endings(const Budget& budget);
  bool find_earliest(const FlavorOptions& options, const Budget& budget);
  bool move_plan_to(const PlannedEnd& place, const Budget& budget);
  void set_plan(const FlavorOptions* options, const PlannedEnd& after);
  void renew_versions(const Needs& needs);

  CohortTree& tree_;
  BackfillScope& scope_;
  Heads heads_;
  Heads::Head head_;
  std::optional<Entry> acting_;
  std::optional<Plan> plan_;
  std::uint64_t decided_at_ = 0;  // A version of the tree.

  std::size_t queues_loaded_ = 0;  // Into the scope's endings.
  QueueOrder units_loaded_until_;  // These two are about the next queue.
  Revision holds_loaded_until_{};

  std::uint64_t version_ = 0;
  std::map<std::size_t, std::uint64_t> pair_versions_;
};

}  // namespace sluice
