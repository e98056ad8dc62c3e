#pragma once

#include <set>
#include <string>
#include <utility>
#include <vector>

#include "engine/books/dependencies.h"
#include "engine/books/forest.h"
#include "engine/books/unloaded.h"
#include "engine/model/sharing.h"

namespace sluice {

// The objects and everything that is counted or indexed from them. It decides nothing, and holds
// nothing that the objects alone could not rebuild.
class Books {
 public:
  Books() = default;
  Books(const Books&) = delete;
  Books& operator=(const Books&) = delete;

  // The one way to change state. Stores `object` under `key`, or removes the key if it is null, and
  // returns what was there.
  ObjectPtr put(const Key& key, const ObjectPtr& object);

  // A unit within its queue's minimum run time is no victim. Time is not the books' business, so
  // put() assumes the worst of an admitted unit, and the lifecycle says how things stand.
  void set_preemptible(const Object& unit, bool preemptible);

  const Objects& objects() const { return objects_; }
  const Unloaded& unloaded() const { return unloaded_; }
  Unloaded& unloaded() { return unloaded_; }
  std::size_t finished_count() const { return finished_count_; }
  // Of all objects but finished units, which is what EngineOptions::objects_max bounds.
  std::size_t live_count() const { return objects_.count() - finished_count_; }
  const Settings& settings() const { return objects_.settings(); }
  Forest& forest() { return forest_; }
  const Forest& forest() const { return forest_; }
  WorkMeter& meter() const { return forest_.meter(); }
  Sharing& sharing() { return sharing_; }  // For a unit that is about to be put.

  // Where the unit is reserved or holds quota, or else where its local queue leads. May be null.
  ClusterQueueBook* cluster_queue_of(const Object& unit);
  // The units that have preempted since their tree's last input, by creation.
  const UnitsByRevision& marked() const { return marked_; }
  // Whether blockAdmission is set and a charged unit's pods are not ready.
  bool is_admission_blocked() const;
  bool is_terminating(const Text& ns) const { return terminating_.contains(ns); }

  bool is_granted(const Pair& pair, const Text& device) const {
    return granted_devices_.contains({pair, device});
  }

  const Dependencies& dependencies() const { return dependencies_; }
  // Whether the status of an unfinished unit still lists that one among its dependencies.
  bool is_awaited(const Key& unit) const { return dependencies_.is_awaited(unit); }

  std::vector<std::string> audit() const;

 private:
  void put_unit(const Object* before, const Object* after);
  // `sign` is 1 to enter the unit and -1 to take it out.
  void file(const Object& unit, LocalQueueBook& local, int sign);
  void charge(const Object& unit, LocalQueueBook& local, ClusterQueueBook& queue, int sign);
  void hold(const Object& unit, int sign);
  void mark(const Object& unit, int sign);
  PairBook& use_pair(ClusterQueueBook& queue, const PairAmount& part, int sign);

  Objects objects_;
  Forest forest_{objects_};
  Unloaded unloaded_;
  Dependencies dependencies_{objects_};
  Sharing sharing_;
  UnitsByRevision marked_;
  std::size_t finished_count_ = 0;
  std::int64_t charged_without_ready_pods_ = 0;
  std::set<Text> terminating_;
  std::multiset<std::pair<Pair, Text>> granted_devices_;  // Only an audit finds one twice.
};

}  // namespace sluice
