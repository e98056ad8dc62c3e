#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "net/service/stats/meter.h"

namespace sluice::monitor {

struct SubtreeQuota {
  Text flavor;
  Text resource;
  Amount quota = 0;  // The cohort's own, and what its members lend to it.
  Amount reserved = 0;
};

struct CohortSubtree {
  Text parent;
  Text root;
  std::vector<SubtreeQuota> quotas;
  std::int64_t admitted_units = 0;
};

// What takes a whole cohort tree to work out, from the stored queues and their stored counters.
// Cohorts in or below a cycle belong to no tree, and are left out.
class CohortFigures {
 public:
  // Works out some more trees, each in one go. Returns whether those were the last.
  bool gather_slice(const service::Meter& meter);

  const std::map<Text, CohortSubtree>& cohorts() const { return cohorts_; }
  // Of a cluster queue or a cohort, not rounded. NaN if it borrows with a weight of 0.
  double weighted_share(const Key& member) const;

 private:
  // Returns the number of its members.
  std::size_t gather_tree(const service::Meter& meter, const Text& root);

  Text next_;
  std::map<Text, CohortSubtree> cohorts_;
  std::map<Key, double> shares_;  // Those that are not 0.
};

}  // namespace sluice::monitor
