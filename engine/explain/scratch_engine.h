#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/explain/state_copy.h"
#include "engine/lifecycle/cascade.h"
#include "engine/model/transaction.h"

namespace sluice::explain {

// A worker is assumed to go on renewing.
inline constexpr Duration endless_lease = std::chrono::years(100);

// A second engine: the operations and the cascade of the first, on books of its own that hold a
// copy of the state. It knows when it can no longer vouch for being the same, and then stops.
class ScratchEngine {
 public:
  enum class Doubt : std::uint8_t {
    None,
    Tail,  // A unit that the copy leaves out might have acted.
    Work,  // The allowance is spent.
  };

  // Finishes what the first engine had yet to do. The copy must outlive it.
  ScratchEngine(const StateCopy& state_copy, const Inquiry& inquiry);
  ScratchEngine(const ScratchEngine&) = delete;
  ScratchEngine& operator=(const ScratchEngine&) = delete;

  Books& books() { return books_; }
  Timestamp time() const { return now_.wall; }
  const StateCopy& state_copy() const { return state_copy_; }

  // One transaction and all that follows from it. After a refusal only a Trial's end may follow.
  Result<> apply(std::span<const Operation> operations);
  Result<> apply(const Operation& operation) { return apply({&operation, 1}); }
  std::optional<Timestamp> next_timer() const;
  void pass_to(Timestamp time);  // Requires that no timer is due before it.

  // Those since the last call that were made before any doubt. Outside a Trial only.
  std::vector<Change> take_changes();

  Doubt doubt() const { return doubt_; }
  std::string why_unknown(Doubt doubt) const;  // A clause, in lower case.
  void allow(std::int64_t work);               // Replaces what is left.
  std::int64_t work_left() const { return work_left_; }
  bool has_work_left() const { return work_left_ > 0; }

  // Whatever is applied while it lasts is undone at its end. No time passes, and no queue or
  // other unit is reconciled, so it suits only edits of quota and priority. Requires no doubt.
  class Trial {
   public:
    explicit Trial(ScratchEngine& scratch);
    Trial(const Trial&) = delete;
    Trial& operator=(const Trial&) = delete;
    ~Trial();

    std::span<const Change> changes() const { return std::span(of_.log_).subspan(start_); }

   private:
    ScratchEngine& of_;
    std::size_t start_;
    Revision head_;
    absl::btree_set<Key> awaiting_pods_;
  };

 private:
  void run(Draft& draft, std::size_t changes_max);
  void charge_since(std::int64_t meter_total);
  void settle();
  void watch_round(const CohortTree& tree);
  bool could_tail_act(const TreeQueue& queue, const LocalQueueBook& local, const Tail& tail);
  void raise(Doubt doubt);

  const StateCopy& state_copy_;
  const Effort effort_;
  const Text caller_;
  EngineOptions options_;
  Now now_;
  Books books_;
  Revision head_;
  Agenda agenda_;
  Timers timers_;
  const Cascade::RoundWatcher watcher_;

  std::vector<Change> log_;
  std::int64_t work_left_ = 0;
  Doubt doubt_ = Doubt::None;
  Revision certain_until_{};  // While there is a doubt.
  bool heeds_tails_ = true;
  bool in_trial_ = false;
};

}  // namespace sluice::explain
