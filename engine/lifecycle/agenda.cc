#include "engine/lifecycle/agenda.h"

#include "engine/lifecycle/priority.h"
#include "engine/lifecycle/queue_status.h"

namespace sluice {
namespace {

void push_once(std::deque<Key>& keys, const Key& key) {
  if (keys.empty() || keys.back() != key) keys.push_back(key);
}

}  // namespace

bool Agenda::has_work() const {
  return !to_reconcile.empty() || !sweeps_to_reconcile.empty() || !to_admit.empty() ||
         !to_explain.empty() || !sweeps_to_explain.empty();
}

void Agenda::admit_in(const ClusterQueueBook* queue) {
  if (queue == nullptr || (!to_admit.empty() && to_admit.back() == queue->name)) return;
  to_admit.push_back(queue->name);
}

void Agenda::note(const Change& change, Books& books) {
  const Key& key = change.key();
  const bool removed = change.type == ChangeType::Deleted;
  push_once(to_reconcile, key);
  if (removed && books.is_terminating(key.ns))
    push_once(to_reconcile, {Kind::Namespace, {}, key.ns});

  if (key.kind == Kind::Unit) {
    note_unit(change, books);
  } else if (Forest::reconfigures(change.previous.get(), result_of(change))) {
    note_configuration(change, books);
  } else if (std::holds_alternative<PriorityClassSpec>(change.object->definition->spec)) {
    if (!removed && change.object->edited_at == change.revision())
      sweeps_to_reconcile.add_kind(Kind::Unit);
  } else if (key.kind == Kind::LocalQueue && books.settings().admission_fair_sharing) {
    const LocalQueueBook* local = books.forest().find_local_queue(key);
    if (local != nullptr) admit_in(local->cluster_queue);
  }
}

void Agenda::note_unit(const Change& change, Books& books) {
  // A new reason changes no count and no decision.
  if (change.cause == Cause::Waiting) return;
  if (is_pending(*change.object)) push_once(to_explain, change.key());
  for (const Object* unit : {change.previous.get(), change.object.get()}) {
    if (unit == nullptr || is_finished(*unit)) continue;
    counters.touch(local_queue_of(*unit));
    const ClusterQueueBook* queue = books.cluster_queue_of(*unit);
    if (queue == nullptr) continue;
    admit_in(queue);
    counters.touch(queue->key());
    if (!queue->exists()) push_once(to_reconcile, queue->key());
  }
  if (awaiting_pods.empty() || books.is_admission_blocked()) return;
  for (const Key& key : std::exchange(awaiting_pods, {})) {
    const ObjectPtr& unit = books.objects().find(key);
    if (unit) admit_in(books.cluster_queue_of(*unit));
    to_explain.push_back(key);
  }
}

void Agenda::note_configuration(const Change& change, Books& books) {
  const Key& key = change.key();
  Forest& forest = books.forest();
  if (has_counters(key.kind)) counters.touch(key);
  if (key.kind == Kind::Settings) return note_everything(books);
  if (key.kind == Kind::Namespace) {
    if (change.object->metadata().deletion_time) sweeps_to_reconcile.add_namespace(key.name);
    for (const LocalQueueBook* local : forest.local_queues_in(key.name)) {
      note_local_queue(*local, /*with_units=*/false);
    }
    return;
  }
  const std::vector<ClusterQueueBook*> affected =
      forest.queues_affected(change.previous.get(), result_of(change));
  if (key.kind == Kind::LocalQueue) {
    if (const LocalQueueBook* local = forest.find_local_queue(key)) note_local_queue(*local, true);
    for (const ClusterQueueBook* queue : affected) {
      admit_in(queue);
      counters.touch(queue->key());
    }
    return;
  }
  // For the rest of a tree only the quota has changed, which takes nothing from a running unit.
  for (const ClusterQueueBook* queue : affected) {
    note_cluster_queue(*queue, /*with_units=*/queue->key() == key);
  }
  // A flavor or a check may have been waiting for this queue to let go of it.
  if (key.kind == Kind::ClusterQueue && change.previous) {
    sweeps_to_reconcile.add_kind(Kind::ResourceFlavor);
    sweeps_to_reconcile.add_kind(Kind::AdmissionCheck);
  }
}

void Agenda::note_local_queue(const LocalQueueBook& queue, bool with_units) {
  to_reconcile.push_back(queue.key);
  counters.touch(queue.key);
  if (with_units) sweeps_to_reconcile.add_others(queue);
  admit_in(queue.cluster_queue);
  sweeps_to_explain.add_ready(queue);
  sweeps_to_explain.add_others(queue);
}

void Agenda::note_cluster_queue(const ClusterQueueBook& queue, bool with_units) {
  to_reconcile.push_back(queue.key());
  counters.touch(queue.key());
  if (with_units) sweeps_to_reconcile.add_reserved(queue);
  admit_in(&queue);
  for (const auto& [key, local] : queue.local_queues) note_local_queue(*local, with_units);
}

void Agenda::note_everything(Books& books) {
  for (const KindInfo& kind : all_kinds()) sweeps_to_reconcile.add_kind(kind.kind);
  for (const auto& [name, queue] : books.forest().cluster_queues())
    note_cluster_queue(queue, false);
  for (const auto& [key, queue] : books.forest().local_queues()) {
    if (queue.cluster_queue == nullptr) note_local_queue(queue, false);
  }
  books.objects().scan({Kind::Cohort}, [&](const ObjectPtr& cohort) {
    counters.touch(cohort->key());
    return true;
  });
}

}  // namespace sluice
