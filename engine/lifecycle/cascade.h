#pragma once

#include <functional>

#include "engine/admission/round.h"
#include "engine/lifecycle/agenda.h"
#include "engine/lifecycle/timers.h"

namespace sluice {

// The changes that follow from those in a draft. For each cohort tree in turn: reconciling, then
// dependents and due timers, then rounds, then reasons.
//
// What follows for one object, such as the release of an evicted unit that has no worker, always
// stays in the transaction. The rest stops after the work of `changes_max` more changes, and is
// left on the agenda.
class Cascade {
 public:
  Cascade(Draft& draft, Agenda& agenda, Timers& timers, std::size_t changes_max);

  // It is called before each round, and must outlive the cascade.
  using RoundWatcher = std::function<void(const CohortTree&)>;
  void watch_rounds(const RoundWatcher& watcher) { watcher_ = &watcher; }

  // For books that hold only some of the units, where a missing one was not deleted.
  void leave_dependencies() { follows_dependencies_ = false; }

  // Works only in the trees that the draft has changed.
  void follow_request();
  // Goes on with the tree whose turn it is, and also does what no request should wait for: leases,
  // and reasons by the thousand.
  void catch_up();
  // With a budget of their own, so that they keep pace during a long cascade.
  void store_counters();

 private:
  using Turn = Agenda::Trees::value_type;

  void run();
  void follow_up();
  void follow(const Change& change);
  void reconcile_key(const Key& key);
  // The work since `work_before` is taken from no budget.
  void reconcile_apart(const Key& key, std::int64_t work_before);
  void follow_apart(std::int64_t work_before);

  // These return false if there was nothing to do.
  bool step();
  bool sweep_to_reconcile(TreeAgenda& work);
  bool sweep_finished();
  bool fire_timer();
  bool tell_a_dependent();
  bool play_a_round(Turn& turn);
  bool reserve_out_of_turn(const Text& name, const Budget& budget);
  bool explain_next(TreeAgenda& work);
  bool sweep_to_explain(Turn& turn);

  Turn* current_turn();
  void end_turn();
  const Budget& budget_for(const TreeAgenda& work) const;
  void come_to_rest(Turn& turn, const Object* awaits_pods);
  void explain(const Object& unit);

  Draft& draft_;
  Books& books_;
  Agenda& agenda_;
  Timers& timers_;
  Budget budget_;
  Budget busy_budget_;
  bool is_request_ = false;
  std::size_t timers_left_ = 0;
  std::size_t finished_left_ = 0;
  std::size_t dependents_left_ = 0;
  bool follows_dependencies_ = true;
  std::size_t followed_ = 0;     // Of the draft's changes.
  std::size_t noted_taken_ = 0;  // Of the agenda's noted trees.
  Turn* turn_ = nullptr;
  absl::btree_set<Key> roots_with_input_;
  const RoundWatcher* watcher_ = nullptr;
};

}  // namespace sluice
