#include "net/service/stats/meter.h"

#include <algorithm>

#include "engine/model/reasons.h"

namespace sluice::service {
namespace {

// Few, since each cluster queue has them all.
constexpr std::array<double, 10> wait_bounds{0.01, 0.1, 1, 10, 60, 300, 900, 3600, 14'400, 86'400};
constexpr std::array<double, 8> change_bounds{1, 4, 16, 64, 256, 1024, 4096, 16'384};
constexpr std::array<double, 9> byte_bounds{1 << 8,  1 << 10, 1 << 12, 1 << 14, 1 << 16,
                                            1 << 18, 1 << 20, 1 << 22, 1 << 24};
constexpr std::array<double, 15> sync_bounds{
    0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};

constexpr std::array eviction_reasons{reason::preempted,
                                      reason::pods_ready_timeout,
                                      reason::admission_check,
                                      reason::cluster_queue_stopped,
                                      reason::local_queue_stopped,
                                      reason::deactivated,
                                      reason::claim_expired,
                                      reason::eviction_requested,
                                      reason::deleted};

// A client may evict for any reason that it likes, and each would be a series of its own.
std::string_view counted_reason(std::string_view given) {
  if (given.starts_with(reason::deactivated)) return reason::deactivated;
  const auto* known = std::ranges::find(eviction_reasons, given);
  return known != eviction_reasons.end() ? *known : "Other";
}

// When a unit that is about to be admitted last began to wait.
Timestamp waiting_since(const Object& unit) {
  Timestamp since = unit.metadata().creation_time;
  if (const Condition* requeued = find_true(conditions_of(unit), condition::requeued)) {
    since = std::max(since, requeued->last_transition_time);
    // Requeued stays true through a second preemption, and so keeps the time of the first.
    if (const Condition* admitted = find_condition(conditions_of(unit), condition::admitted)) {
      since = std::max(since, admitted->last_transition_time);
    }
  }
  return since;
}

}  // namespace

QueueTally::QueueTally() : wait_seconds(wait_bounds) {}

Meter::Meter()
    : commit_changes_(change_bounds), commit_bytes_(byte_bounds), sync_seconds_(sync_bounds) {}

void Meter::start(const Engine& engine) {
  last_used_ = nullptr;
  std::erase_if(queues_, [&](const auto& entry) { return !engine.find(entry.first); });
  for (const Kind kind : {Kind::ClusterQueue, Kind::LocalQueue}) {
    engine.scan({kind}, [this](const ObjectPtr& queue) {
      keep_queue(queue);
      return true;
    });
  }
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    objects_[kind] = engine.count(static_cast<Kind>(kind));
  }
}

void Meter::reset_tallies() {
  for (auto& [key, queue] : queues_) {
    if (queue.tally) queue.tally = std::make_unique<QueueTally>();
  }
}

void Meter::count(const Batch& durable) {
  commit_changes_.add(static_cast<double>(durable.changes.size()));
  commit_bytes_.add(static_cast<double>(durable.commit.bytes()));
  sync_seconds_.add(to_seconds(durable.write_time));
  for (const Change& change : durable.changes) {
    if (change.cause == Cause::Waiting) continue;
    const Kind kind = change.object->kind();
    if (change.type == ChangeType::Created) ++objects_[static_cast<std::size_t>(kind)];
    if (change.type == ChangeType::Deleted) --objects_[static_cast<std::size_t>(kind)];

    if (kind == Kind::Unit) {
      if (change.type == ChangeType::Updated) count_transition(*change.previous, *change.object);
    } else if (change.type == ChangeType::Deleted) {
      last_used_ = nullptr;
      queues_.erase(change.key());
    } else if (kind == Kind::ClusterQueue || kind == Kind::LocalQueue) {
      keep_queue(change.object);
    }
  }
}

void Meter::keep_queue(const ObjectPtr& queue) {
  MeteredQueue& kept = queues_[queue->key()];
  kept.object = queue;
  if (queue->kind() == Kind::ClusterQueue && !kept.tally) {
    kept.tally = std::make_unique<QueueTally>();
  }
}

// By the conditions, since one write of a client can make several transitions under one cause.
void Meter::count_transition(const Object& before, const Object& unit) {
  QueueTally* const tally = tally_for(before, unit);
  if (tally == nullptr) return;
  const auto& earlier = before.status_as<UnitStatus>();
  const auto& status = unit.status_as<UnitStatus>();
  const auto turned_true = [&](std::string_view type) {
    const Condition* found = find_true(status.conditions, type);
    return found != nullptr && !is_true(earlier.conditions, type) ? found : nullptr;
  };
  if (status.admission && !earlier.admission) ++tally->reserved;
  if (const Condition* admitted = turned_true(condition::admitted)) {
    ++tally->admitted;
    const Duration waited = admitted->last_transition_time - waiting_since(before);
    tally->wait_seconds.add(to_seconds(std::max(waited, Duration::zero())));
  }
  if (const Condition* evicted = earlier.admission ? turned_true(condition::evicted) : nullptr) {
    ++tally->evicted[counted_reason(evicted->reason)];
  }
  if (turned_true(condition::finished) != nullptr) ++tally->finished;
}

// That of the queue where the unit is or was reserved, or else of the one that it waits for.
QueueTally* Meter::tally_for(const Object& before, const Object& unit) {
  const Admission* admission = unit.status_as<UnitStatus>().admission.get();
  if (admission == nullptr) admission = before.status_as<UnitStatus>().admission.get();
  const Text* name = admission != nullptr ? &admission->cluster_queue : nullptr;
  if (name == nullptr) {
    const auto local =
        queues_.find({Kind::LocalQueue, unit.key().ns, unit.spec_as<UnitSpec>().queue_name});
    if (local == queues_.end()) return nullptr;
    name = &local->second.object->spec_as<LocalQueueSpec>().cluster_queue;
  }
  if (last_used_ == nullptr || last_used_->object->key().name != *name) {
    const auto found = queues_.find({Kind::ClusterQueue, {}, *name});
    if (found == queues_.end()) return nullptr;
    last_used_ = &found->second;
  }
  return last_used_->tally.get();
}

}  // namespace sluice::service
