#pragma once

#include <functional>

#include "engine/admission/round.h"
#include "engine/lifecycle/agenda.h"
#include "engine/lifecycle/timers.h"

namespace sluice {

// The changes that follow from those in a draft: reconciling, then timers, then rounds, then
// reasons.
//
// What follows for one object, such as the release of an evicted unit that has no worker, always
// stays in the transaction. The rest stops when the budget is spent, and is left on the agenda.
class Cascade {
 public:
  Cascade(Draft& draft, Agenda& agenda, Timers& timers, Budget budget)
      : draft_(draft), books_(draft.books()), agenda_(agenda), timers_(timers), budget_(budget) {}

  // It is called before each round, and must outlive the cascade.
  using RoundWatcher = std::function<void(const CohortTree&)>;
  void watch_rounds(const RoundWatcher& watcher) { watcher_ = &watcher; }

  void follow_request();
  // Also does what no request should wait for: leases, counters, and reasons by the thousand.
  void catch_up();

 private:
  void follow_up();
  void follow(const Change& change);
  void clear_marks(const Change& input);
  void reconcile_key(const Key& key);

  bool sweep_to_reconcile();
  bool fire_timer();
  bool play_a_round();
  bool explain_next();
  bool sweep_to_explain();

  void come_to_rest(const TreeQueue& queue, const Object* awaits_pods);
  void carry_out(const Decision& decision);
  void preempt(const Decision& decision);
  void end_hold(const Object& unit);
  void explain(const Object& unit);

  Draft& draft_;
  Books& books_;
  Agenda& agenda_;
  Timers& timers_;
  Budget budget_;
  std::size_t followed_ = 0;
  const RoundWatcher* watcher_ = nullptr;
};

}  // namespace sluice
