#include "net/service/stats/meter.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/books/unit_state.h"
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

// A unit may name a class that does not exist, so here too the series need a bound.
template <class Figure>
Figure& for_class(std::map<Text, Figure>& by_class, const Text& name) {
  constexpr std::size_t classes_max = 32;
  if (const auto found = by_class.find(name); found != by_class.end()) return found->second;
  return by_class[by_class.size() <= classes_max ? name : Text("Other")];
}

// The cohort that a queue or a cohort is a member of. Empty for none, and for a null object.
Text cohort_named_by(const Object* member) {
  if (member == nullptr) return {};
  if (member->kind() == Kind::Cohort) return member->spec_as<CohortSpec>().parent_name;
  return member->kind() == Kind::ClusterQueue ? member->spec_as<ClusterQueueSpec>().cohort_name
                                              : Text();
}

}  // namespace

QueueTally::QueueTally() : wait_seconds(wait_bounds) {}

Meter::Meter()
    : commit_changes_(change_bounds), commit_bytes_(byte_bounds), sync_seconds_(sync_bounds) {}

void Meter::start(const Engine& engine) {
  const auto visit_all = [&](Kind kind, auto visit) {
    engine.scan({kind}, [&](const ObjectPtr& object) {
      visit(object);
      return true;
    });
  };
  std::vector<ObjectPtr> gone;
  for (const auto& [key, queue] : queues_) {
    if (!engine.find(key)) gone.push_back(queue.object);
  }
  for (const auto& [name, cohort] : cohorts_) {
    if (cohort.object && !engine.find(cohort.object->key())) gone.push_back(cohort.object);
  }
  for (const Kind kind : {Kind::Cohort, Kind::ClusterQueue, Kind::LocalQueue}) {
    visit_all(kind, [this](const ObjectPtr& object) { put(object->key(), object); });
  }
  for (const ObjectPtr& object : gone) put(object->key(), nullptr);

  waits_.clear();
  visit_all(Kind::Unit, [this](const ObjectPtr& unit) { waits_.count(*unit, 1); });
  for (std::size_t kind = 0; kind < kind_count; ++kind) {
    objects_[kind] = engine.count(static_cast<Kind>(kind));
  }
}

void Meter::reset_tallies() {
  for (auto& [key, queue] : queues_) {
    if (key.kind == Kind::ClusterQueue) queue.tallies = {{Text(), QueueTally()}};
  }
  for (auto& [name, cohort] : cohorts_) cohort.admitted = {{Text(), 0}};
}

void Meter::count(const Batch& durable) {
  commit_changes_.add(static_cast<double>(durable.changes.size()));
  commit_bytes_.add(static_cast<double>(durable.commit.bytes()));
  sync_seconds_.add(to_seconds(durable.write_time));
  for (const Change& change : durable.changes) {
    const Kind kind = change.object->kind();
    const bool is_deleted = change.type == ChangeType::Deleted;
    if (change.type == ChangeType::Created) ++objects_[static_cast<std::size_t>(kind)];
    if (is_deleted) --objects_[static_cast<std::size_t>(kind)];

    if (kind != Kind::Unit) {
      put(change.key(), is_deleted ? nullptr : change.object);
      continue;
    }
    if (!is_deleted) waits_.count(*change.object, 1);
    if (change.previous) waits_.count(*change.previous, -1);
    if (change.type == ChangeType::Updated && change.cause != Cause::Waiting) {
      count_transition(*change.previous, *change.object);
    }
  }
}

void Meter::put(const Key& key, const ObjectPtr& object) {
  if (key.kind == Kind::Cohort) return put_cohort(key.name, object);
  if (key.kind != Kind::ClusterQueue && key.kind != Kind::LocalQueue) return;
  MeteredQueue& queue = queues_[key];
  const ObjectPtr before = std::exchange(queue.object, object);
  move_member(&MeteredCohort::queues, key.name, before.get(), object.get());
  if (!object) {
    last_used_ = nullptr;
    queues_.erase(key);
  } else if (key.kind == Kind::ClusterQueue) {
    queue.tallies.try_emplace(Text());
  }
}

void Meter::put_cohort(const Text& name, const ObjectPtr& object) {
  const Text parent = cohort_named_by(object.get());
  MeteredCohort& cohort = cohorts_[name];
  cohort.parent = parent.empty() ? nullptr : &cohorts_[parent];
  const ObjectPtr before = std::exchange(cohort.object, object);
  move_member(&MeteredCohort::cohorts, name, before.get(), object.get());
  forget_if_unused(name);
}

void Meter::move_member(std::set<Text> MeteredCohort::*members, const Text& name,
                        const Object* before, const Object* after) {
  const Text left = cohort_named_by(before);
  const Text joined = cohort_named_by(after);
  if (left == joined) return;
  if (!joined.empty()) (cohorts_[joined].*members).insert(name);
  if (left.empty()) return;
  (cohorts_[left].*members).erase(name);
  forget_if_unused(left);
}

void Meter::forget_if_unused(const Text& cohort) {
  const auto found = cohorts_.find(cohort);
  if (found == cohorts_.end() || found->second.object) return;
  if (found->second.queues.empty() && found->second.cohorts.empty()) cohorts_.erase(found);
}

// By the conditions, since one write of a client can make several transitions under one cause.
void Meter::count_transition(const Object& before, const Object& unit) {
  MeteredQueue* const queue = queue_of(before, unit);
  if (queue == nullptr) return;
  const Box<PriorityClassRef>& class_ref = unit.spec_as<UnitSpec>().priority_class_ref;
  const Text priority_class = class_ref ? class_ref->name : Text();
  QueueTally& tally = for_class(queue->tallies, priority_class);
  const auto& earlier = before.status_as<UnitStatus>();
  const auto& status = unit.status_as<UnitStatus>();
  const auto turned_true = [&](std::string_view type) {
    const Condition* found = find_true(status.conditions, type);
    return found != nullptr && !is_true(earlier.conditions, type) ? found : nullptr;
  };
  if (status.admission && !earlier.admission) ++tally.reserved;
  if (const Condition* admitted = turned_true(condition::admitted)) {
    ++tally.admitted;
    count_in_cohorts(*queue->object, priority_class);
    const Duration waited = admitted->last_transition_time - waiting_since(before);
    tally.wait_seconds.add(to_seconds(std::max(waited, Duration::zero())));
  }
  if (const Condition* evicted = earlier.admission ? turned_true(condition::evicted) : nullptr) {
    ++tally.evicted[counted_reason(evicted->reason)];
  }
  if (turned_true(condition::finished) != nullptr) {
    ++tally.finished;
    if (outcome_of(status) == outcome::failed) ++tally.failed;
  }
  if (progress_of(status).failed_attempts > progress_of(earlier).failed_attempts) {
    ++tally.failed_attempts;
  }
}

void Meter::count_in_cohorts(const Object& queue, const Text& priority_class) {
  const auto found = cohorts_.find(cohort_named_by(&queue));
  MeteredCohort* cohort = found == cohorts_.end() ? nullptr : &found->second;
  // The count of steps ends the walk in a cycle of cohorts.
  for (std::size_t steps = 0; cohort != nullptr && steps < cohorts_.size(); ++steps) {
    ++for_class(cohort->admitted, priority_class);
    cohort = cohort->parent;
  }
}

// The cluster queue where the unit is or was reserved, or else the one that it waits for.
MeteredQueue* Meter::queue_of(const Object& before, const Object& unit) {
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
  return last_used_;
}

}  // namespace sluice::service
