#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/manifests/kind_table.h"
#include "tools/manifests/source.h"

// What another system's job or pod group says about queueing.
namespace sluice::manifests {

// The pods of a job that share a template.
struct Replicas {
  Text name;
  std::int32_t count = 1;
  std::optional<std::int32_t> minimum;  // Their part of the gang.
  std::optional<std::int32_t> needed;   // The job cannot run with fewer, whatever the gang.
  bool spot = false;
  bool leads = false;  // Their pods' priority class comes before the others'.
  codec::Json pod;
  codec::SourceLines lines;  // Of the template.
};

// The fewest pods with which a job may start.
struct GangMinimum {
  std::int64_t pods = 0;
  Cursor given_at;
};

// What one part of a document asks for. Whatever is empty is left to the next part.
struct Queueing {
  Text queue;
  std::optional<std::int32_t> priority;
  std::optional<PriorityClassRef> priority_class;
  std::optional<std::int32_t> execution_seconds_max;

  void complete_from(const Queueing& next);
  bool operator==(const Queueing&) const = default;
};

struct Job {
  Source* source = nullptr;
  const KindRow* row = nullptr;  // Null for a kind that no cluster runs under sluice-gate.
  bool is_pod_group = false;
  Text ns;
  Text name;
  Text group;   // The pod group that it names.
  Text owner;   // The job that made it.
  Text ending;  // What shows that it has ended, if anything does.
  std::vector<Replicas> replicas;
  std::optional<GangMinimum> minimum;
  Queueing by_labels;  // Kueue's, which come first.
  Queueing by_fields;
  Text fallback_queue = "default";
  Text expected_duration;
  bool queuing_condition = false;

  std::int64_t pods() const;
  bool is_of_same_kind(const Job& other) const;
};

inline constexpr std::string_view queue_label = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view min_parallelism_annotation = "kueue.x-k8s.io/job-min-parallelism";

// Empty if the document is of no job kind. It is checked against its kind's fields and loses the
// unknown ones. Faults are left in the source.
std::optional<Job> read_job(Source& source, const Options& options);

// Whether a label or an annotation asks for something that sluice lacks.
bool lacks_equivalent(std::string_view key);
// Of the settings that bear on queueing elsewhere and do nothing here.
void warn_of_metadata(const Cursor& metadata);
void warn_of_pod(const Cursor& pod_template);
void warn_of_pod_spec(const Cursor& spec);

}  // namespace sluice::manifests
