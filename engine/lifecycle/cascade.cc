#include "engine/lifecycle/cascade.h"

#include <fmt/core.h>

#include "engine/admission/line.h"
#include "engine/admission/waiting.h"
#include "engine/lifecycle/queue_status.h"
#include "engine/lifecycle/reconcile.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/limits.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

// Whether the change comes from outside the circle of preempting, releasing and reserving. Only
// such a change lets a unit that has preempted do so again, which is why preemption always ends.
bool is_input(const Change& change) {
  if (change.type != ChangeType::Updated) return true;
  const Object& before = *change.previous;
  const Object& after = *change.object;
  if (before.metadata().generation != after.metadata().generation) return true;
  if (after.kind() != Kind::Unit) return false;
  const Condition* evicted = find_true(status_of(after).conditions, condition::evicted);
  return is_finished(before) != is_finished(after) ||
         status_of(before).reclaimable_pods != status_of(after).reclaimable_pods ||
         (evicted != nullptr && !is_evicted(before) && evicted->reason != reason::preempted);
}

std::vector<ClusterQueueBook*> queues_touched(const Change& change, Books& books) {
  if (change.key().kind != Kind::Unit) {
    if (!Forest::reconfigures(nullptr, change.object.get())) return {};
    return books.forest().queues_affected(change.previous.get(), result_of(change));
  }
  std::vector<ClusterQueueBook*> queues;
  for (const Object* unit : {change.previous.get(), change.object.get()}) {
    ClusterQueueBook* queue = unit != nullptr ? books.cluster_queue_of(*unit) : nullptr;
    if (queue != nullptr) queues.push_back(queue);
  }
  return queues;
}

std::string_view grounds_for(std::string_view why) {
  if (why == reason::in_cluster_queue) return "prioritization in the ClusterQueue";
  if (why == reason::in_cohort_fair_sharing) return "fair sharing within the cohort";
  return why == reason::in_cohort_reclamation ? "reclamation within the cohort"
                                              : "reclamation within the cohort while borrowing";
}

}  // namespace

void Cascade::follow_request() {
  // Leases end only in catch_up(), before which the server can say that it was not listening.
  const auto fire_other_timer = [&] { return !timers_.is_lease_next() && fire_timer(); };
  do {
    follow_up();
  } while (!budget_.is_spent() &&
           (sweep_to_reconcile() || fire_other_timer() || play_a_round() || explain_next()));
}

void Cascade::catch_up() {
  do {
    follow_up();
  } while (!budget_.is_spent() && (sweep_to_reconcile() || fire_timer() || play_a_round() ||
                                   explain_next() || sweep_to_explain()));
  // With a share of their own, so that they keep pace during a long cascade.
  std::size_t looks = 0;
  while (looks++ < limits::cascade_changes_max && agenda_.counters.store_one(draft_)) follow_up();
}

void Cascade::follow_up() {
  while (true) {
    if (followed_ < draft_.changes().size()) {
      follow(Change(draft_.changes()[followed_++]));  // A copy, since following adds to the list.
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
  budget_.spend(Budget::Work::Change);
  agenda_.note(change, books_);
  const Object& object = *change.object;
  if (change.type == ChangeType::Deleted) timers_.set(object, {}, draft_.now());
  if (!books_.marked().empty() && is_input(change)) clear_marks(change);

  if (change.cause == Cause::Admitted && books_.settings().admission_fair_sharing) {
    ClusterQueueBook* queue = books_.cluster_queue_of(object);
    const LocalQueueBook* local = books_.forest().find_local_queue(local_queue_of(object));
    if (queue != nullptr && local != nullptr && books_.forest().in_tree(*queue).orders_by_usage) {
      sample_consumption(draft_, *local, charge_of(object, *status_of(object).admission));
    }
  }
}

void Cascade::clear_marks(const Change& input) {
  std::set<const CohortTree*> trees;
  for (ClusterQueueBook* queue : queues_touched(input, books_)) {
    trees.insert(books_.forest().in_tree(*queue).tree);
  }
  std::vector<const Object*> freed;
  for (const auto& [created_at, unit] : books_.marked()) {
    const ClusterQueueBook* queue = books_.cluster_queue_of(*unit);
    if (queue == nullptr || (queue->in_tree != nullptr && trees.contains(queue->in_tree->tree))) {
      freed.push_back(unit);
    }
  }
  for (const Object* unit : freed) {
    Object next = *unit;
    edit_status_of(next).has_preempted = false;
    draft_.update(*unit, std::move(next), Cause::Bookkeeping);
  }
}

void Cascade::reconcile_key(const Key& key) {
  const ObjectPtr object = books_.objects().find(key);
  if (!object) return;
  const DueDeadlines due = reconcile(draft_, timers_, object);
  // The end of a minimum run time makes a victim without making a change.
  if (due.has(DeadlineKind::MinimumRunTime)) agenda_.admit_in(books_.cluster_queue_of(*object));
}

bool Cascade::sweep_to_reconcile() {
  const Object* object = agenda_.sweeps_to_reconcile.next(books_);
  if (object == nullptr) return false;
  budget_.spend(Budget::Work::Visit);
  reconcile_key(object->key());
  return true;
}

bool Cascade::fire_timer() {
  std::optional<Key> key = timers_.fire(draft_.now().steady);
  if (!key) return false;
  budget_.spend(Budget::Work::Visit);
  reconcile_key(*key);
  return true;
}

bool Cascade::play_a_round() {
  if (agenda_.to_admit.empty()) return false;
  ClusterQueueBook* book = books_.forest().find_cluster_queue(agenda_.to_admit.back());
  if (book == nullptr) {
    agenda_.to_admit.pop_back();
    return true;
  }
  const TreeQueue& queue = books_.forest().in_tree(*book);
  if (watcher_ != nullptr) (*watcher_)(*queue.tree);
  const Decision decision = play_round(books_, *queue.tree, budget_);
  if (decision.action == Decision::Action::Rest || decision.action == Decision::Action::AwaitPods) {
    come_to_rest(queue, decision.unit);
  } else {
    carry_out(decision);
  }
  return true;
}

void Cascade::come_to_rest(const TreeQueue& queue, const Object* awaits_pods) {
  const auto is_here = [&](const ClusterQueueBook* other) {
    return other == nullptr || (other->in_tree != nullptr && other->in_tree->tree == queue.tree);
  };
  while (!agenda_.to_admit.empty() &&
         is_here(books_.forest().find_cluster_queue(agenda_.to_admit.back()))) {
    agenda_.to_admit.pop_back();
  }
  budget_.spend(Budget::Work::Visit);

  absl::erase_if(agenda_.awaiting_pods, [&](const Key& key) {
    const ObjectPtr& unit = books_.objects().find(key);
    if (unit && !is_here(books_.cluster_queue_of(*unit))) return false;
    agenda_.to_explain.push_back(key);
    return true;
  });
  if (awaits_pods != nullptr) {
    agenda_.awaiting_pods.insert(awaits_pods->key());
    agenda_.to_explain.push_back(awaits_pods->key());
  }
  // A unit comes to the head without changing itself.
  for (const TreeQueue& member : queue.tree->queues()) {
    if (member.spec->queueing_strategy != QueueingStrategy::StrictFIFO) continue;
    if (const Object* head = head_of(books_, member)) agenda_.to_explain.push_back(head->key());
  }
}

void Cascade::carry_out(const Decision& decision) {
  if (decision.action == Decision::Action::EndHold) end_hold(*decision.unit);
  if (decision.action == Decision::Action::Preempt) preempt(decision);
  if (decision.action == Decision::Action::Reserve) {
    Object next = *decision.unit;
    const Cause cause = reserve(next, decision.admission,
                                books_.cluster_queue_of(*decision.unit)->spec(), draft_.moment());
    draft_.update(*decision.unit, std::move(next), cause);
  }
}

void Cascade::preempt(const Decision& decision) {
  const Object& unit = *decision.unit;
  const Why waiting = why_holding(books_, unit, decision.victims.size());
  for (const Decision::Victim& victim : decision.victims) {
    if (victim.is_hold) {
      end_hold(*victim.unit);
      continue;
    }
    const Text message =
        fmt::format("Preempted to accommodate {}/{} (UID: {}) due to {}", unit.key().ns,
                    unit.key().name, to_string(unit.metadata().uid), grounds_for(victim.reason));
    Object next = *victim.unit;
    evict(next, {{reason::preempted, message}}, draft_.moment());
    set_unit_condition(next, condition::preempted, true, {victim.reason, message},
                       draft_.now().wall);
    draft_.update(*victim.unit, std::move(next), Cause::Preempted);
  }
  Object next = unit;
  show_waiting(next, waiting, books_.settings().resources, draft_.now().wall);
  edit_status_of(next).hold = Hold{decision.admission, draft_.moment().revision};
  edit_status_of(next).has_preempted = true;
  draft_.update(unit, std::move(next), Cause::HoldTaken);
}

void Cascade::end_hold(const Object& unit) {
  Object next = unit;
  edit_status_of(next).hold = {};
  draft_.update(unit, std::move(next), Cause::HoldEnded);
}

bool Cascade::explain_next() {
  if (agenda_.to_explain.empty()) return false;
  const ObjectPtr unit = books_.objects().find(agenda_.to_explain.front());
  agenda_.to_explain.pop_front();
  if (unit) explain(*unit);
  return true;
}

bool Cascade::sweep_to_explain() {
  const Object* unit = agenda_.sweeps_to_explain.next(books_);
  if (unit != nullptr) explain(*unit);
  return unit != nullptr;
}

void Cascade::explain(const Object& unit) {
  budget_.spend(Budget::Work::Visit);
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
