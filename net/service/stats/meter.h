#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <string_view>

#include "engine/engine.h"
#include "net/service/batch.h"
#include "net/service/stats/histogram.h"
#include "net/service/stats/waits.h"

namespace sluice::service {

// What has happened to one cluster queue's units of one priority class since the server started.
struct QueueTally {
  QueueTally();

  std::uint64_t reserved = 0;
  std::uint64_t admitted = 0;
  std::uint64_t finished = 0;
  std::uint64_t failed = 0;  // Of those.
  std::uint64_t failed_attempts = 0;
  std::map<std::string_view, std::uint64_t> evicted;  // By the engine's reason, or "Other".
  Histogram wait_seconds;                             // Up to each admission.
};

struct MeteredQueue {
  ObjectPtr object;  // With its stored counters.
  // Of a cluster queue only, by priority class. It always has the empty name, for units without.
  std::map<Text, QueueTally> tallies;
};

// It exists while its object does, or a queue or a cohort names it.
struct MeteredCohort {
  ObjectPtr object;  // May be null.
  MeteredCohort* parent = nullptr;
  std::set<Text> queues;  // These two are its direct members.
  std::set<Text> cohorts;
  std::map<Text, std::uint64_t> admitted{{Text(), 0}};  // In its subtree, by priority class.
};

// Keeps the figures for monitoring. It follows the durable commits and never asks the engine, so
// it shows nothing that could be lost, and can be read at once even while the disk hangs.
class Meter {
 public:
  Meter();

  // Requires that the engine holds what the store does. Tallies go on across a recovery.
  void start(const Engine& engine);
  void count(const Batch& durable);
  void count_failure() { ++failures_; }
  // For a node that takes the lead: what it has seen so far is in the tallies of earlier leaders.
  void reset_tallies();

  // The cluster queues and the local queues.
  const std::map<Key, MeteredQueue>& queues() const { return queues_; }
  const std::map<Text, MeteredCohort>& cohorts() const { return cohorts_; }
  const Waits& waits() const { return waits_; }
  std::size_t objects(Kind kind) const { return objects_[static_cast<std::size_t>(kind)]; }
  std::uint64_t failures() const { return failures_; }
  const Histogram& commit_changes() const { return commit_changes_; }
  const Histogram& commit_bytes() const { return commit_bytes_; }
  const Histogram& sync_seconds() const { return sync_seconds_; }

 private:
  void put(const Key& key, const ObjectPtr& object);  // Null for a deletion.
  void put_cohort(const Text& name, const ObjectPtr& object);
  void move_member(std::set<Text> MeteredCohort::*members, const Text& name, const Object* before,
                   const Object* after);
  void forget_if_unused(const Text& cohort);
  void count_transition(const Object& before, const Object& unit);
  void count_in_cohorts(const Object& queue, const Text& priority_class);
  MeteredQueue* queue_of(const Object& before, const Object& unit);

  std::map<Key, MeteredQueue> queues_;
  MeteredQueue* last_used_ = nullptr;  // Runs of changes tend to be of one queue.
  std::map<Text, MeteredCohort> cohorts_;
  Waits waits_;
  std::array<std::size_t, kind_count> objects_{};
  std::uint64_t failures_ = 0;
  Histogram commit_changes_;
  Histogram commit_bytes_;
  Histogram sync_seconds_;
};

}  // namespace sluice::service
