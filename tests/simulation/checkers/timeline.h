#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tests/simulation/checkers/history.h"

namespace sluice::test {

// A history's journal as the states that it passes through. The history must outlive it.
class Timeline {
 public:
  explicit Timeline(const History& history);

  bool reaches(Revision revision) const;
  ObjectPtr find(const Key& key, Revision at) const;  // Null if there was none.
  std::vector<ObjectPtr> matching(const Filter& filter, Revision at) const;  // In key order.

  // Whether this is a version that the store has had, a deleted object's last one included.
  bool has(const Object& shown) const;
  // How `contents` differ from the state at that revision; empty if they do not.
  std::string difference(const Contents& contents, Revision at) const;

 private:
  const Change* last_change(const Key& key, Revision at) const;

  Revision first_;
  Revision last_;
  std::map<Key, std::vector<Change>> changes_;
};

// Equality, except for the counters of queues, which a read of the newest state shows live.
bool same_version(const Object& shown, const Object& stored);
bool same_versions(std::span<const ObjectPtr> shown, std::span<const ObjectPtr> stored);

void fold(Contents& contents, const Change& change);

std::string version_name(const Object& object);  // "unit default/a at revision 7"

}  // namespace sluice::test
