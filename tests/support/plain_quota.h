#pragma once

#include <map>
#include <utility>
#include <vector>

#include "engine/model/change.h"

namespace sluice::test {

// The quota rules for one flavor and resource, worked out from the stored objects with nothing of
// the engine's. A node is a cluster queue or a cohort. The objects must outlive it.
class PlainQuota {
 public:
  PlainQuota(const std::map<Key, ObjectPtr>& objects, Text flavor, Text resource)
      : objects_(objects), flavor_(std::move(flavor)), resource_(std::move(resource)) {}

  const Text& flavor() const { return flavor_; }
  const Text& resource() const { return resource_; }

  Amount available(const Key& node) const;  // Requires that no cycle lies above it.
  Amount usage(const Key& node) const;
  Amount charge(const Object& unit, const Text& queue) const;

 private:
  Amount amount(const Quantity& quantity) const;
  bool is_child(const Key& key, const Key& node) const;
  Text parent_of(const Key& key) const;
  ResourceQuota quota(const Key& key) const;
  Amount subtree(const Key& node) const;
  Amount guaranteed(const Key& node) const;

  const std::map<Key, ObjectPtr>& objects_;
  Text flavor_;
  Text resource_;
};

// One for each flavor and resource that a RandomStory uses.
std::vector<PlainQuota> story_quotas(const std::map<Key, ObjectPtr>& objects);

// Whether the change raises a unit's charge, in any way, past what fits. `objects` are as it left
// them.
bool charges_past_a_limit(const std::map<Key, ObjectPtr>& objects, const Change& change);

}  // namespace sluice::test
