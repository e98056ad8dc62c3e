#pragma once

#include <compare>
#include <optional>
#include <string>

#include "engine/model/object.h"
#include "storage/codec/json/value.h"
#include "tools/manifests/kind_table.h"

namespace sluice::gate {

// What one pass is about, and so the key of the work queue: a job, a lone pod or a pod group. Each
// has one unit. A job that is made again under its name is another subject.
struct Subject {
  Text group;  // With `kind`, a row of the table.
  Text kind;
  Text ns;
  Text name;  // Of the job, the lone pod or the pod group.
  Text uid;   // Empty for a pod group.

  bool is_pod() const { return group.empty() && kind == "Pod"; }
  bool is_pod_group() const { return is_pod() && uid.empty(); }
  Key unit_key() const;  // Named as Kueue names it.

  auto operator<=>(const Subject&) const = default;
};

// The subject whose pass reads this job or pod; only its metadata is read. Empty if it is none of
// the gate's: it was never queued, and is no job's child. A pod that was born gated belongs to its
// job. The pods of suspended kinds have none: find their job by the label names::job_uid.
std::optional<Subject> subject_of(const manifests::KindTable& kinds, const manifests::KindRow& kind,
                                  const codec::Json& object);

// Empty if the unit stands for nothing in the cluster.
std::optional<Subject> subject_of(const manifests::KindTable& kinds, const Object& unit);

// Whether its controller is a job of a kind in the table, which has not been found to be unqueued.
bool is_child(const manifests::KindTable& kinds, const codec::Json& object);

// Whether it has the queue label, and pods that no other job counts.
bool is_queued_itself(const manifests::KindTable& kinds, const manifests::KindRow& kind,
                      const codec::Json& object);

}  // namespace sluice::gate
