#include "engine/lifecycle/decisions.h"

#include <fmt/core.h>

#include "engine/admission/waiting.h"
#include "engine/lifecycle/transitions.h"
#include "engine/model/annotations.h"
#include "engine/model/reasons.h"

namespace sluice {
namespace {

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

std::string_view grounds_for(std::string_view why) {
  if (why == reason::in_cluster_queue) return "prioritization in the ClusterQueue";
  if (why == reason::in_cohort_fair_sharing) return "Fair Sharing within the cohort";
  return why == reason::in_cohort_reclamation ? "reclamation within the cohort"
                                              : "reclamation within the cohort while borrowing";
}

// "/root/cohort/queue"
std::string queue_path_of(const Object& unit, Books& books) {
  std::string path;
  for (const QuotaNode* node = books.forest().in_tree(*books.cluster_queue_of(unit)).node;
       node != nullptr; node = node->parent) {
    path.insert(0, "/" + node->name.str());
  }
  return path;
}

void end_hold(Draft& draft, const Object& unit) {
  Object next = unit;
  edit_status_of(next).hold = {};
  draft.update(unit, std::move(next), Cause::HoldEnded);
}

void evict_victim(Draft& draft, const Decision::Victim& victim, const Object& preemptor) {
  const Text* job = find_label(preemptor.metadata().labels, job_uid_label);
  // Tools for Kueue match on these words.
  const Text message = fmt::format(
      "Preempted to accommodate a workload (UID: {}, JobUID: {}) due to {}; preemptor path: {}; "
      "preemptee path: {}",
      to_string(preemptor.metadata().uid), job != nullptr ? job->view() : "UNKNOWN",
      grounds_for(victim.reason), queue_path_of(preemptor, draft.books()),
      queue_path_of(*victim.unit, draft.books()));
  Object next = *victim.unit;
  evict(next, {{reason::preempted, message}}, draft.moment());
  set_unit_condition(next, condition::preempted, true, {victim.reason, message}, draft.now().wall);
  draft.update(*victim.unit, std::move(next), Cause::Preempted);
}

void preempt(Draft& draft, const Decision& decision) {
  const Object& unit = *decision.unit;
  const Why waiting = why_holding(draft.books(), unit, decision.victims.size());
  for (const Decision::Victim& victim : decision.victims) {
    victim.is_hold ? end_hold(draft, *victim.unit) : evict_victim(draft, victim, unit);
  }
  Object next = unit;
  show_waiting(next, waiting, draft.books().settings().resources, draft.now().wall);
  edit_status_of(next).hold = Hold{decision.admission, draft.moment().revision, draft.now().wall};
  edit_status_of(next).has_preempted = true;
  draft.update(unit, std::move(next), Cause::HoldTaken);
}

std::vector<const Object*> marked_in(const CohortTree& tree, Books& books) {
  std::vector<const Object*> found;
  const auto add = [&](const Object& unit) {
    books.meter().add(Work::Step);
    const ClusterQueueBook* queue = books.cluster_queue_of(unit);
    if (queue != nullptr && queue->in_tree != nullptr && queue->in_tree->tree == &tree) {
      found.push_back(&unit);
    }
  };
  if (!tree.marked) {
    for (const auto& [created_at, unit] : books.marked()) add(*unit);
    return found;
  }
  for (const Revision created_at : *tree.marked) {
    const auto unit = books.marked().find(created_at);
    if (unit != books.marked().end()) add(*unit->second);
  }
  return found;
}

}  // namespace

void carry_out(Draft& draft, const Decision& decision) {
  if (decision.action == Decision::Action::EndHolds) {
    for (const Decision::Victim& holder : decision.victims) end_hold(draft, *holder.unit);
  } else if (decision.action == Decision::Action::Preempt) {
    preempt(draft, decision);
  } else if (decision.action == Decision::Action::Reserve) {
    Object next = *decision.unit;
    const ClusterQueueSpec& queue = draft.books().cluster_queue_of(next)->spec();
    const Cause cause = reserve(next, decision.admission, queue, draft.moment());
    draft.update(*decision.unit, std::move(next), cause);
  }
}

std::vector<Key> roots_with_input(const Change& change, Books& books) {
  if (!is_input(change)) return {};
  if (change.key().kind != Kind::Unit) {
    if (!Forest::reconfigures(nullptr, change.object.get())) return {};
    return books.forest().roots_affected(change.previous.get(), result_of(change));
  }
  std::vector<Key> roots;
  for (const Object* unit : {change.previous.get(), change.object.get()}) {
    const ClusterQueueBook* queue = unit != nullptr ? books.cluster_queue_of(*unit) : nullptr;
    if (queue != nullptr) roots.push_back(books.forest().root_of(*queue));
  }
  return roots;
}

void clear_marks(Draft& draft, const Key& root) {
  CohortTree* tree = draft.books().forest().find_tree(root);
  if (tree == nullptr) return;
  const std::vector<const Object*> marked = marked_in(*tree, draft.books());
  tree->marked.emplace();
  for (const Object* unit : marked) {
    Object next = *unit;
    edit_status_of(next).has_preempted = false;
    draft.update(*unit, std::move(next), Cause::Bookkeeping);
  }
}

}  // namespace sluice
