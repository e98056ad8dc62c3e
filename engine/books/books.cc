#include "engine/books/books.h"

#include "engine/books/missing_worker.h"
#include "engine/model/check.h"

namespace sluice {
namespace {

template <class Map>
void enter(Map& map, const typename Map::key_type& key, const Object& unit, int sign) {
  const bool changed = sign > 0 ? map.insert({key, &unit}).second : map.erase(key) == 1;
  SLUICE_CHECK(changed);
}

void add_to_tree(const ClusterQueueBook& queue, const PairBook& pair,
                 CohortTree::UsageChange change) {
  if (queue.in_tree == nullptr) return;
  queue.in_tree->tree->change_usage(*queue.in_tree, *pair.cell, change);
}

void note_end(const ClusterQueueBook& queue, const Object& unit, const Admission& admission,
              int sign) {
  BackfillScope* scope = queue.in_tree != nullptr ? queue.in_tree->scope : nullptr;
  if (scope == nullptr || !scope->endings) return;
  if (sign < 0) return scope->endings->remove(unit);
  scope->endings->add(unit, queue.in_tree->needs_of(charge_of(unit, admission)));
}

void count_class(const Object& unit, LocalQueueBook& local, int sign) {
  const Box<PriorityClassRef>& named = spec_of(unit).priority_class_ref;
  if (!named) return;
  const auto count = local.units_by_class.try_emplace({named->kind, {}, named->name}).first;
  count->second += sign;
  if (count->second == 0) local.units_by_class.erase(count);
}

}  // namespace

ObjectPtr Books::put(const Key& key, const ObjectPtr& object) {
  if (key.kind == Kind::Unit) {
    ObjectPtr before = objects_.exchange(key, object);
    put_unit(before.get(), object.get());
    dependencies_.update(key, before.get(), object.get(), meter());
    return before;
  }
  ObjectPtr before = objects_.exchange(key, object);
  if (!before && !object) return before;
  forest_.update(before, object);
  if (key.kind == Kind::Namespace) {
    terminating_.erase(key.name);
    if (object && object->metadata().deletion_time) terminating_.insert(key.name);
  }
  return before;
}

void Books::put_unit(const Object* before, const Object* after) {
  // A finished unit is in no book.
  if (before != nullptr && is_finished(*before)) {
    --finished_count_;
    before = nullptr;
  }
  if (after != nullptr && is_finished(*after)) {
    ++finished_count_;
    after = nullptr;
  }

  LocalQueueBook* left =
      before != nullptr ? &forest_.local_queue(local_queue_of(*before)) : nullptr;
  // Giving a waiting unit its reason is common, and need not disturb what searches have learnt.
  const auto only_waits = [](const Object* unit) {
    return unit != nullptr && is_ready(*unit) && !status_of(*unit).hold &&
           !status_of(*unit).has_preempted;
  };
  if (only_waits(before) && only_waits(after) && left->ready.replace(*before, *after)) return;

  if (before != nullptr) file(*before, *left, -1);
  if (after != nullptr) file(*after, forest_.local_queue(local_queue_of(*after)), 1);
  if (left != nullptr) forest_.tidy(*left);
}

void Books::file(const Object& unit, LocalQueueBook& local, int sign) {
  const UnitStatus& status = status_of(unit);
  if (!is_ready(unit)) {
    enter(local.others, order_of(unit), unit, sign);
    if (is_queued(unit) && sign > 0) local.backing_off.insert({order_of(unit), {&unit}});
    if (is_queued(unit) && sign < 0) local.backing_off.erase(order_of(unit));
    if (reports_missing_worker(&unit)) {
      enter(local.reporting_no_worker, {unit.metadata().owner, order_of(unit)}, unit, sign);
    }
  } else if (sign > 0) {
    local.ready.add(unit);
  } else {
    local.ready.remove(unit);
  }
  if (is_queued(unit)) local.queued += sign;
  count_class(unit, local, sign);
  if (const TreeQueue* queue = local.cluster_queue ? local.cluster_queue->in_tree : nullptr) {
    queue->tree->note_waiting_units(*queue);
    if (status.admission) queue->tree->note_consumption(*queue);
  }
  if (is_claimable(unit) && !is_detached_command(unit)) {
    enter(local.claimable, order_of(unit), unit, sign);
    enter(local.claimable_by_owner, {unit.metadata().owner, order_of(unit)}, unit, sign);
  }
  if (status.has_preempted) mark(unit, sign);
  if (status.hold) hold(unit, sign);
  if (status.admission) {
    ClusterQueueBook& queue = forest_.cluster_queue(status.admission->cluster_queue);
    enter(queue.reserved, order_of(unit), unit, sign);
    charge(unit, local, queue, sign);
    note_end(queue, unit, *status.admission, sign);
    forest_.tidy(queue);
  }
}

void Books::mark(const Object& unit, int sign) {
  enter(marked_, unit.metadata().created_at, unit, sign);
  const ClusterQueueBook* queue = cluster_queue_of(unit);
  if (sign < 0 || queue == nullptr || queue->in_tree == nullptr) return;
  if (auto& in_tree = queue->in_tree->tree->marked) in_tree->insert(unit.metadata().created_at);
}

PairBook& Books::use_pair(ClusterQueueBook& queue, const PairAmount& part, int sign) {
  PairBook& book = queue.pairs[part.pair];
  book.users += sign;
  if (part.amount > 0) book.positive_users += sign;
  if (book.cell == nullptr) forest_.drop_tree_of(queue);
  return book;
}

void Books::charge(const Object& unit, LocalQueueBook& local, ClusterQueueBook& queue, int sign) {
  const bool admitted = is_admitted(unit);
  const bool evicted = is_evicted(unit);
  for (UnitCounts* counts : {&local.counts, &queue.counts}) {
    counts->reserving += sign;
    if (admitted) counts->admitted += sign;
  }
  if (!shows(unit, condition::pods_ready)) charged_without_ready_pods_ += sign;
  queue.owners.count(unit, *status_of(unit).admission, sign);
  for (const DeviceGrant& grant : status_of(unit).admission->devices) {
    for (const Text& name : grant.names) {
      const std::pair device(Pair{grant.flavor, grant.resource}, name);
      sign > 0 ? granted_devices_.insert(device)
               : granted_devices_.erase(granted_devices_.find(device));
    }
  }

  for (const PairAmount& part : charge_of(unit, *status_of(unit).admission)) {
    const Load change = Load{part.amount} * sign;
    PairBook& pair = use_pair(queue, part, sign);
    for (Usage* usage : {&local.usage[part.pair], &pair.usage}) {
      usage->reserved += change;
      if (admitted) usage->admitted += change;
    }
    SLUICE_CHECK(pair.usage.reserved >= 0);
    if (evicted) pair.evicted += change;
    add_to_tree(queue, pair, {change, change, evicted ? 0 : change});
    VictimIndex& index = evicted ? pair.evicted_units : pair.victims;
    if (sign < 0) {
      index.remove(unit, part.amount);
    } else if (evicted || !(admitted && queue.minimum_run_time)) {
      index.add(unit, part.amount);
    }
  }
}

void Books::hold(const Object& unit, int sign) {
  const Hold& held = *status_of(unit).hold;
  ClusterQueueBook& queue = forest_.cluster_queue(held.admission.cluster_queue);
  enter(queue.holds, held.taken_at, unit, sign);
  queue.owners.count(unit, held.admission, sign);
  if (queue.in_tree != nullptr) queue.in_tree->tree->note_hold(*queue.in_tree, held.taken_at, sign);
  for (const PairAmount& part : charge_of(unit, held.admission)) {
    const Load change = Load{part.amount} * sign;
    PairBook& pair = use_pair(queue, part, sign);
    pair.held += change;
    add_to_tree(queue, pair, {0, change, change});
    sign > 0 ? pair.holds.add(unit, part.amount) : pair.holds.remove(unit, part.amount);
  }
  note_end(queue, unit, held.admission, sign);
  forest_.tidy(queue);
}

void Books::set_preemptible(const Object& unit, bool preemptible) {
  if (!is_reserved(unit) || is_evicted(unit)) return;
  ClusterQueueBook& queue = *cluster_queue_of(unit);
  for (const PairAmount& part : charge_of(unit, *status_of(unit).admission)) {
    PairBook& pair = queue.pairs.at(part.pair);
    const bool changed =
        preemptible ? pair.victims.add(unit, part.amount) : pair.victims.remove(unit, part.amount);
    if (!changed) return;
    add_to_tree(queue, pair, {});
  }
}

ClusterQueueBook* Books::cluster_queue_of(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  if (status.admission) return forest_.find_cluster_queue(status.admission->cluster_queue);
  if (status.hold) return forest_.find_cluster_queue(status.hold->admission.cluster_queue);
  const LocalQueueBook* local = forest_.find_local_queue(local_queue_of(unit));
  return local != nullptr ? local->cluster_queue : nullptr;
}

bool Books::is_admission_blocked() const {
  const Box<PodsReadySettings>& wait = settings().wait_for_pods_ready;
  return wait && wait->block_admission && charged_without_ready_pods_ > 0;
}

}  // namespace sluice
