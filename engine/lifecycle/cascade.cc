#include "engine/lifecycle/cascade.h"

#include <algorithm>

#include "engine/admission/waiting.h"
#include "engine/lifecycle/decisions.h"
#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/reconcile.h"
#include "engine/lifecycle/start_rules.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/large_fields.h"
#include "engine/model/limits.h"

namespace sluice {
namespace {

// In a tree with a long cascade under way, a request does little more than its own part.
constexpr std::size_t busy_changes_max = 8;
// Timers go first, and are counted apart, so that a flood of them holds up no round. So do the
// dependents of a unit that has ended.
constexpr std::size_t request_timers_max = 16;
constexpr std::size_t timers_max = 256;
constexpr std::size_t bytes_per_change = 32 * limits::kib;

}  // namespace

Cascade::Cascade(Draft& draft, Agenda& agenda, Timers& timers, std::size_t changes_max)
    : draft_(draft),
      books_(draft.books()),
      agenda_(agenda),
      timers_(timers),
      budget_(books_.meter(), draft.changes().size() + changes_max),
      busy_budget_(books_.meter(),
                   draft.changes().size() + std::min(changes_max, busy_changes_max)) {}

void Cascade::follow_request() {
  is_request_ = true;
  timers_left_ = dependents_left_ = request_timers_max;
  follow_up();
  const Budget own(books_.meter(), limits::cascade_changes_max);
  for (const Text& queue : std::exchange(agenda_.noted_while_busy, {})) {
    while (reserve_out_of_turn(queue, own)) follow_up();
  }
  run();
}

void Cascade::catch_up() {
  timers_left_ = finished_left_ = dependents_left_ = timers_max;
  run();
}

void Cascade::store_counters() {
  const Budget budget(books_.meter(), limits::cascade_changes_max);
  while (!budget.is_spent() && agenda_.counters.store_one(draft_)) follow_up();
  agenda_.end_transaction();
}

void Cascade::run() {
  do {
    follow_up();
  } while (step());
  if (turn_ != nullptr) turn_->second.is_left_over = turn_->second.may_decide_more();
  agenda_.end_transaction();
}

void Cascade::follow_up() {
  while (true) {
    if (followed_ < draft_.changes().size()) {
      follow(Change(draft_.changes()[followed_++]));  // A copy, since following adds to the list.
    } else if (!roots_with_input_.empty()) {
      clear_marks(draft_, roots_with_input_.extract(roots_with_input_.begin()).value());
    } else if (!agenda_.to_reconcile.empty()) {
      const Key key = std::move(agenda_.to_reconcile.front());
      agenda_.to_reconcile.pop_front();
      reconcile_key(key);
    } else {
      return;
    }
  }
}

void Cascade::follow(const Change& change) {
  // A new definition is stored whole, so a large one counts as many changes.
  const std::size_t large_bytes = change.redefines() ? large_bytes_in_memory(*change.object) +
                                                           large_bytes_on_disk(*change.object)
                                                     : 0;
  books_.meter().add(Work::Change, 1 + large_bytes / bytes_per_change);
  agenda_.note(change, books_);
  const Object& object = *change.object;
  if (change.type == ChangeType::Deleted) timers_.set(object, {}, draft_.now());
  if (!books_.marked().empty()) {
    for (Key& root : roots_with_input(change, books_)) roots_with_input_.insert(std::move(root));
  }
  if (object.kind() == Kind::Unit) follow_owners_use(draft_, change);
  if (change.cause == Cause::Admitted && books_.settings().admission_fair_sharing) {
    ClusterQueueBook* queue = books_.cluster_queue_of(object);
    const LocalQueueBook* local = books_.forest().find_local_queue(local_queue_of(object));
    if (queue != nullptr && local != nullptr && books_.forest().in_tree(*queue).orders_by_usage) {
      sample_consumption(draft_, *local, charge_of(object, *status_of(object).admission));
    }
  }
}

void Cascade::reconcile_key(const Key& key) {
  const ObjectPtr object = books_.objects().find(key);
  if (!object) return;
  const DueDeadlines due = reconcile(draft_, timers_, object);
  // The end of a minimum run time makes a victim without making a change.
  if (due.has(DeadlineKind::MinimumRunTime)) {
    agenda_.admit_in(books_.cluster_queue_of(*object), books_);
  }
}

bool Cascade::step() {
  Turn* const turn = current_turn();
  const bool may_work = turn != nullptr && !budget_for(turn->second).is_spent();
  if (may_work && sweep_to_reconcile(turn->second)) return true;
  if (agenda_.is_sweeping_everything) {
    if (!may_work) return false;
    agenda_.is_sweeping_everything = false;
  }
  if (tell_a_dependent() || sweep_finished() || fire_timer()) return true;
  if (turn == nullptr || budget_.is_spent()) return false;
  if (!may_work ||
      !(play_a_round(*turn) || explain_next(turn->second) || sweep_to_explain(*turn))) {
    end_turn();
  }
  return true;
}

Cascade::Turn* Cascade::current_turn() {
  Agenda::Trees& trees = agenda_.trees;
  if (agenda_.is_sweeping_everything) return turn_ = &*trees.find(Agenda::no_tree());
  if (turn_ != nullptr || trees.empty() || budget_.is_spent()) return turn_;
  if (!is_request_) {
    const auto next = trees.upper_bound(agenda_.last_turn);
    turn_ = &*(next != trees.end() ? next : trees.begin());
    agenda_.last_turn = turn_->first;
  }
  while (turn_ == nullptr && noted_taken_ < agenda_.noted.size()) {
    const auto noted = trees.find(agenda_.noted[noted_taken_++]);
    if (noted != trees.end()) turn_ = &*noted;
  }
  return turn_;
}

void Cascade::end_turn() {
  auto& [root, work] = *std::exchange(turn_, nullptr);
  work.is_noted = false;
  const bool is_done = !work.may_decide_more() && work.explained == work.to_explain.size() &&
                       !work.next_to_review && work.sweeps_to_explain.empty();
  if (is_done) agenda_.trees.erase(agenda_.trees.find(root));
}

const Budget& Cascade::budget_for(const TreeAgenda& work) const {
  return is_request_ && work.is_left_over ? busy_budget_ : budget_;
}

bool Cascade::sweep_to_reconcile(TreeAgenda& work) {
  const Object* object = work.sweeps_to_reconcile.next(books_);
  if (object == nullptr) return false;
  books_.meter().add(Work::Visit);
  reconcile_key(object->key());
  return true;
}

bool Cascade::fire_timer() {
  // Leases end only in catch_up(), before which the server can say that it was not listening.
  const Instant now = draft_.now().steady;
  if (timers_left_ == 0 || (is_request_ && timers_.is_lease_next(now))) return false;
  const std::optional<Key> key = timers_.fire(now);
  if (!key) return false;
  --timers_left_;
  reconcile_apart(*key, books_.meter().total());
  return true;
}

bool Cascade::tell_a_dependent() {
  if (!follows_dependencies_ || dependents_left_ == 0 || !books_.dependencies().has_decided()) {
    return false;
  }
  const std::int64_t before = books_.meter().total();
  end_first_decided_wait(draft_);
  follow_apart(before);
  // A unit that fails lets go of all its other dependencies, which counts as several.
  const auto changes = (books_.meter().total() - before) / WorkMeter::amount(Work::Change, 2);
  dependents_left_ -= std::clamp<std::size_t>(changes, 1, dependents_left_);
  return true;
}

bool Cascade::sweep_finished() {
  if (finished_left_ == 0) return false;
  const std::int64_t before = books_.meter().total();
  const Object* unit = agenda_.finished_to_reconcile.next(books_);
  if (unit == nullptr) return false;
  --finished_left_;
  reconcile_apart(unit->key(), before);
  return true;
}

void Cascade::reconcile_apart(const Key& key, std::int64_t work_before) {
  books_.meter().add(Work::Visit);
  reconcile_key(key);
  follow_apart(work_before);
}

void Cascade::follow_apart(std::int64_t work_before) {
  follow_up();
  budget_.extend(books_.meter().total() - work_before);
  busy_budget_.extend(books_.meter().total() - work_before);
}

bool Cascade::play_a_round(Turn& turn) {
  TreeAgenda& work = turn.second;
  if (!work.needs_round) return false;
  CohortTree* tree = books_.forest().find_tree(turn.first);
  if (tree == nullptr) {
    work.needs_round = false;
    return true;
  }
  if (watcher_ != nullptr) (*watcher_)(*tree);
  Budget allowed = budget_for(work);
  const std::int64_t before = books_.meter().total();
  if (!is_request_) allowed.extend(work.round_work);
  const Decision decision = play_round(books_, *tree, draft_.now().wall, allowed);
  // A round may have to repeat what the last try did, if the tree has changed since or that judged
  // entries. The next may then do all of it and more, so a round ends however often that happens.
  if (!is_request_) {
    const bool has_changed = std::exchange(work.round_version, tree->version()) != tree->version();
    if (has_changed || decision.has_entries) work.round_work = books_.meter().total() - before;
  }

  if (decision.action == Decision::Action::Rest || decision.action == Decision::Action::AwaitPods) {
    come_to_rest(turn, decision.unit);
  } else {
    carry_out(draft_, decision);
  }
  return true;
}

// So that a long cascade does not hold up a queue of its tree that has nothing to do with it.
bool Cascade::reserve_out_of_turn(const Text& name, const Budget& budget) {
  ClusterQueueBook* book = books_.forest().find_cluster_queue(name);
  if (book == nullptr || budget.is_spent() || agenda_.is_sweeping_everything) return false;
  const TreeQueue& queue = books_.forest().in_tree(*book);
  const Sweeps& sweeps = agenda_.trees[queue.tree->root()].sweeps_to_reconcile;
  const std::optional<Decision> decision = uncontested_reservation(
      books_, queue, [&](const TreeQueue& each) { return !sweeps.has_units_of(*each.book); },
      draft_.now().wall, budget);
  if (decision) carry_out(draft_, *decision);
  return decision.has_value();
}

void Cascade::come_to_rest(Turn& turn, const Object* awaits_pods) {
  turn.second.needs_round = false;
  turn.second.is_left_over = false;
  absl::erase_if(agenda_.awaiting_pods, [&](const Key& key) {
    const ObjectPtr unit = books_.objects().find(key);
    if (!unit) return true;
    const ClusterQueueBook* queue = books_.cluster_queue_of(*unit);
    if (queue != nullptr && books_.forest().root_of(*queue) != turn.first) return false;
    agenda_.explain(*unit, books_);
    return true;
  });
  if (awaits_pods != nullptr) {
    agenda_.awaiting_pods.insert(awaits_pods->key());
    agenda_.explain(*awaits_pods, books_);
  }
  for (const Text& name : std::exchange(turn.second.heads_to_explain, {})) {
    books_.meter().add(Work::Visit);
    ClusterQueueBook* queue = books_.forest().find_cluster_queue(name);
    const WaitingUnit* head =
        queue != nullptr ? head_of(books_, books_.forest().in_tree(*queue)) : nullptr;
    if (head != nullptr) agenda_.explain(*head->unit, books_);
  }
}

bool Cascade::explain_next(TreeAgenda& work) {
  if (work.explained == work.to_explain.size()) return false;
  const ObjectPtr unit = books_.objects().find(work.to_explain[work.explained++]);
  if (unit) explain(*unit);
  return true;
}

bool Cascade::sweep_to_explain(Turn& turn) {
  TreeAgenda& work = turn.second;
  if (is_request_) return false;
  if (work.next_to_review) {
    const CohortTree* tree = books_.forest().find_tree(turn.first);
    if (tree == nullptr || *work.next_to_review >= tree->queues().size()) {
      work.next_to_review.reset();
    } else {
      const ClusterQueueBook& queue = *tree->queues()[(*work.next_to_review)++].book;
      books_.meter().add(Work::Visit, 1 + queue.local_queues.size());
      agenda_.review(queue, work);
    }
    return true;
  }
  const Object* unit = work.sweeps_to_explain.next(books_);
  if (unit != nullptr) explain(*unit);
  return unit != nullptr;
}

void Cascade::explain(const Object& unit) {
  books_.meter().add(Work::Visit);
  if (!is_pending(unit)) return;
  const ClusterQueueBook* queue = books_.cluster_queue_of(unit);
  const bool lacks_checks =
      queue != nullptr && queue->object && !are_checks_in_sync(unit, queue->spec());
  std::optional<Why> why =
      new_reason_to_wait(books_, unit, agenda_.awaiting_pods.contains(unit.key()));
  if (!why && !lacks_checks) return;

  Object next = unit;
  const Timestamp now = draft_.now().wall;
  if (lacks_checks) sync_checks(next, queue->spec(), now);
  if (why) show_waiting(next, std::move(*why), books_.settings().resources, now);
  // Losing a failed check can let the unit fit.
  const bool only_reason = why && has_failed_check(unit) == has_failed_check(next);
  draft_.update(unit, std::move(next), only_reason ? Cause::Waiting : Cause::Bookkeeping);
}

}  // namespace sluice
