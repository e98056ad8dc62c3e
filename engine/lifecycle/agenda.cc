#include "engine/lifecycle/agenda.h"

#include <algorithm>

#include "engine/books/missing_worker.h"
#include "engine/lifecycle/priority.h"
#include "engine/lifecycle/queue_status.h"

namespace sluice {
namespace {

template <class Keys>
void push_once(Keys& keys, const Key& key) {
  if (keys.empty() || keys.back() != key) keys.push_back(key);
}

void add_units(Sweeps& sweeps, const LocalQueueBook& queue) {
  sweeps.add_ready(queue);
  sweeps.add_others(queue);
}

// The queues of other trees may wait for them too.
void note_freed_devices(const Change& change, Agenda& agenda, Books& books) {
  const Object* before = change.previous.get();
  if (before == nullptr || !is_reserved(*before)) return;
  if (const Object* after = result_of(change); after != nullptr && is_reserved(*after)) return;
  for (const DeviceGrant& grant : status_of(*before).admission->devices) {
    const ObjectPtr flavor = books.objects().find(Kind::ResourceFlavor, grant.flavor);
    if (grant.names.empty() || !flavor) continue;
    for (const ClusterQueueBook* queue : books.forest().queues_using(nullptr, flavor.get())) {
      agenda.admit_in(queue, books);
    }
  }
}

// The owner's other commands follow the first report of a missing worker, and the end of the last.
template <class Sweep>
void note_missing_worker(const Change& change, Books& books, Sweep sweep) {
  const Object* const before = change.previous.get();
  const Object* const after = result_of(change);
  const bool did_report = reports_missing_worker(before);
  const bool does_report = reports_missing_worker(after);
  const auto sweep_if = [&](const Object& unit, auto is_edge) {
    const LocalQueueBook* local = books.forest().find_local_queue(local_queue_of(unit));
    if (local != nullptr && is_edge(local->first_to_report_no_worker(unit.metadata().owner))) {
      sweep(*local);
    }
  };
  if (did_report) sweep_if(*before, [](const Object* first) { return first == nullptr; });
  if (does_report && (!did_report || local_queue_of(*before) != local_queue_of(*after))) {
    sweep_if(*after, [&](const Object* first) { return first && first->key() == after->key(); });
  }
}

}  // namespace

const Key& Agenda::no_tree() {
  static const Key none{Kind::Settings};
  return none;
}

TreeAgenda& Agenda::of(const Key& root) {
  TreeAgenda& tree = trees[root];
  if (!std::exchange(tree.is_noted, true)) noted.push_back(root);
  return tree;
}

TreeAgenda& Agenda::of(const ClusterQueueBook* queue, const Books& books) {
  if (queue == nullptr) return of(no_tree());
  return of(books.forest().root_of(*queue));
}

void Agenda::end_transaction() {
  for (const Key& root : noted) {
    const auto found = trees.find(root);
    if (found == trees.end()) continue;
    found->second.is_noted = false;
    found->second.is_left_over = found->second.may_decide_more();
  }
  noted.clear();
  noted_while_busy.clear();
}

void Agenda::admit_in(const ClusterQueueBook* queue, const Books& books) {
  if (queue == nullptr) return;
  TreeAgenda& tree = of(queue, books);
  tree.needs_round = true;
  if (tree.is_left_over) noted_while_busy.insert(queue->name);
  // A unit comes to the head without changing itself.
  if (queue->object && queue->spec().queueing_strategy == QueueingStrategy::StrictFIFO) {
    tree.heads_to_explain.insert(queue->name);
  }
}

void Agenda::explain(const Object& unit, Books& books) {
  TreeAgenda& tree = of(books.cluster_queue_of(unit), books);
  if (tree.explained == tree.to_explain.size()) {
    tree.to_explain.clear();
    tree.explained = 0;
  }
  push_once(tree.to_explain, unit.key());
}

void Agenda::review(const ClusterQueueBook& queue, TreeAgenda& tree) {
  counters.touch(queue.key());
  for (const auto& [key, local] : queue.local_queues) {
    counters.touch(key);
    add_units(tree.sweeps_to_explain, *local);
  }
}

void Agenda::note(const Change& change, Books& books) {
  const Key& key = change.key();
  const bool removed = change.type == ChangeType::Deleted;
  push_once(to_reconcile, key);
  if (removed && books.is_terminating(key.ns)) {
    push_once(to_reconcile, {Kind::Namespace, {}, key.ns});
  }
  if (key.kind == Kind::Unit) {
    note_unit(change, books);
  } else if (Forest::reconfigures(change.previous.get(), result_of(change))) {
    note_configuration(change, books);
  } else if (std::holds_alternative<PriorityClassSpec>(change.object->definition->spec)) {
    if (!removed && change.object->edited_at == change.revision()) note_class(key, books);
  } else if (key.kind == Kind::LocalQueue && books.settings().admission_fair_sharing) {
    const LocalQueueBook* local = books.forest().find_local_queue(key);
    if (local != nullptr) admit_in(local->cluster_queue, books);
  }
}

void Agenda::note_unit(const Change& change, Books& books) {
  // A new reason changes no count and no decision.
  if (change.cause == Cause::Waiting) return;
  if (is_pending(*change.object)) explain(*change.object, books);
  // The deletion of a dependency may have been waiting for this.
  const Object* const before = change.previous.get();
  for (const std::size_t place : Dependencies::awaited_only_by(before, result_of(change))) {
    const Key key{Kind::Unit, before->key().ns, spec_of(*before).start->after[place]};
    const ObjectPtr& dependency = books.objects().find(key);
    if (dependency && dependency->metadata().deletion_time) push_once(to_reconcile, key);
  }
  const ClusterQueueBook* last = nullptr;
  for (const Object* unit : {change.previous.get(), change.object.get()}) {
    if (unit == nullptr || is_finished(*unit)) continue;
    counters.touch(local_queue_of(*unit));
    const ClusterQueueBook* queue = books.cluster_queue_of(*unit);
    if (queue == nullptr || queue == std::exchange(last, queue)) continue;
    admit_in(queue, books);
    counters.touch(queue->key());
    if (!queue->exists()) push_once(to_reconcile, queue->key());
  }
  note_freed_devices(change, *this, books);
  note_missing_worker(change, books, [&](const LocalQueueBook& local) {
    add_units(of(local.cluster_queue, books).sweeps_to_reconcile, local);
  });
  if (awaiting_pods.empty() || books.is_admission_blocked()) return;
  for (const Key& key : std::exchange(awaiting_pods, {})) {
    const ObjectPtr unit = books.objects().find(key);
    if (!unit) continue;
    admit_in(books.cluster_queue_of(*unit), books);
    explain(*unit, books);
  }
}

void Agenda::note_class(const Key& key, const Books& books) {
  books.meter().add(Work::Step, books.forest().local_queues().size());
  for (const auto& [name, local] : books.forest().local_queues()) {
    if (!local.units_by_class.contains(key)) continue;
    add_units(of(local.cluster_queue, books).sweeps_to_reconcile, local);
  }
}

void Agenda::note_configuration(const Change& change, Books& books) {
  const Key& key = change.key();
  Forest& forest = books.forest();
  const Object* const before = change.previous.get();
  const Object* const after = result_of(change);
  if (has_counters(key.kind)) counters.touch(key);
  const auto is_sweeping = [](const auto& tree) {
    return tree.second.is_left_over && !tree.second.sweeps_to_reconcile.empty();
  };
  // A sweep holds back the rounds of the tree under which it is filed, which may now be another.
  if (key.kind == Kind::Settings ||
      (Forest::regroups(before, after) && std::ranges::any_of(trees, is_sweeping))) {
    return note_everything(books);
  }

  if (key.kind == Kind::Namespace) {
    const auto is_going = static_cast<bool>(change.object->metadata().deletion_time);
    if (is_going) of(no_tree()).sweeps_to_reconcile.add_namespace(key.name);
    for (const LocalQueueBook* local : forest.local_queues_in(key.name)) {
      note_local_queue(*local, books);
      if (is_going) add_units(of(local->cluster_queue, books).sweeps_to_reconcile, *local);
    }
    return;
  }
  if (key.kind == Kind::LocalQueue) {
    for (const ClusterQueueBook* queue : forest.queues_using(before, after)) {
      admit_in(queue, books);
      counters.touch(queue->key());
    }
    if (const LocalQueueBook* local = forest.find_local_queue(key)) {
      note_local_queue(*local, books);
      of(local->cluster_queue, books).sweeps_to_reconcile.add_others(*local);
    }
    return;
  }

  for (const ClusterQueueBook* queue : forest.queues_using(before, after)) {
    note_cluster_queue(*queue, books, /*with_units=*/queue->key() == key);
  }
  // For the rest of a tree only the quota has changed, which takes nothing from a running unit.
  for (const Key& root : forest.roots_affected(before, after)) {
    TreeAgenda& tree = of(root);
    tree.needs_round = true;
    tree.next_to_review = 0;
  }
  // A flavor or a check may have been waiting for this queue to let go of it.
  if (key.kind == Kind::ClusterQueue && before != nullptr) {
    of(no_tree()).sweeps_to_reconcile.add_kind(Kind::ResourceFlavor);
    of(no_tree()).sweeps_to_reconcile.add_kind(Kind::AdmissionCheck);
  }
}

void Agenda::note_local_queue(const LocalQueueBook& queue, const Books& books) {
  counters.touch(queue.key);
  admit_in(queue.cluster_queue, books);
  add_units(of(queue.cluster_queue, books).sweeps_to_explain, queue);
}

void Agenda::note_cluster_queue(const ClusterQueueBook& queue, const Books& books,
                                bool with_units) {
  admit_in(&queue, books);
  Sweeps& sweeps = of(&queue, books).sweeps_to_reconcile;
  sweeps.add_object(queue.key());
  sweeps.add_local_queues(queue);
  if (!with_units) return;
  sweeps.add_reserved(queue);
  books.meter().add(Work::Step, queue.local_queues.size());
  for (const auto& [key, local] : queue.local_queues) sweeps.add_others(*local);
}

void Agenda::note_everything(Books& books) {
  is_sweeping_everything = true;
  for (const KindInfo& kind : all_kinds()) of(no_tree()).sweeps_to_reconcile.add_kind(kind.kind);
  if (books.finished_count() > 0) finished_to_reconcile.add_finished();
  const Forest& forest = books.forest();
  books.meter().add(Work::Step, forest.cluster_queues().size() + forest.local_queues().size());
  for (const auto& [name, queue] : forest.cluster_queues()) {
    admit_in(&queue, books);
    of(&queue, books).next_to_review = 0;
  }
  for (const auto& [key, queue] : forest.local_queues()) {
    if (queue.cluster_queue == nullptr) note_local_queue(queue, books);
  }
  books.objects().scan({Kind::Cohort}, [&](const ObjectPtr& cohort) {
    counters.touch(cohort->key());
    return true;
  });
}

}  // namespace sluice
