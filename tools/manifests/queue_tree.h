#pragma once

#include <map>
#include <string_view>

#include "tools/manifests/source.h"

// The Queues of Volcano and kube-batch as one tree, and the cohorts and cluster queues for it.
namespace sluice::manifests {

inline constexpr std::string_view root_queue = "root";
inline constexpr std::string_view queue_flavor = "default-flavor";
// On each cohort and cluster queue, as JSON: the spec of its Queue, for the commands that follow.
inline constexpr std::string_view queue_record = "sluice-apply/queue";

struct QueueNode {
  Text parent = root_queue;  // Not read for the root.
  std::int32_t weight = 1;
  Amounts deserved;
  Amounts guarantee;
  Amounts capability;  // The root's is the capacity.
  bool is_strict = false;
  // What the store has for it. A Queue that gains children keeps its cluster queue.
  bool has_cohort = false;
  bool has_cluster_queue = false;
};

using QueueTree = std::map<Text, QueueNode>;

// Sets the node's settings from a Queue's spec. Faults are left in its source.
void read_queue_spec(const Cursor& spec, QueueNode& node);

codec::Json document_for(const Key& key);  // Without a spec.

// The documents of each node's cohort or cluster queue. A parent that the tree lacks gets a cohort
// under the root. The error's subject has the name of the node whose settings cannot be met.
Result<std::map<Key, codec::Json>> objects_for(QueueTree tree);

}  // namespace sluice::manifests
