#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "storage/codec/json/value.h"

// The kinds of job that a cluster runs, as rows of data. `sluice apply` and sluice-gate read the
// same rows, and docs/migrating.md says how a user writes one. Paths are names joined by dots.
namespace sluice::manifests {

// Where a job has pod templates.
struct PodSetRule {
  enum class Form : std::uint8_t { One, List, Map };

  Form form = Form::One;
  Text path;                      // Of the one object, of the list, or of the map.
  Text name;                      // One: the pod set's name. List: the path of each item's name.
  Text pod_template;              // From the item. Empty if the item is itself a pod.
  std::vector<Text> count;        // From the item. They are multiplied.
  std::int32_t absent_count = 1;  // Stands for the first of them if that is absent.
  Text empty_if_absent;           // Map: the key for which that is 0 instead.
  Text job_spec;  // From the item: a batch Job's spec, whose pods at a time are a further factor.
};

// Holds if any of the conditions is True, or the value at the path is among `values`.
struct StatusTest {
  std::vector<Text> conditions;
  Text path;
  std::vector<Text> values;  // An absent value counts as "".

  bool is_empty() const { return conditions.empty() && path.empty(); }
  bool holds(const codec::Json& job) const;
};

struct KindRow {
  // What a row cannot say as data.
  enum class Special : std::uint8_t { None, BatchJob, Pod, JobSet, RayJob, RayCluster };

  Text group;  // Empty for the core group.
  Text version;
  Text kind;
  Text resource;  // The plural in URLs.
  Text suspend;   // The path of the field that holds the job. If empty, its pods are gated.
  std::vector<PodSetRule> pod_sets;
  std::vector<Text> priority_class;  // Paths; the first that is set counts.
  StatusTest stopped;  // That the operator has seen the suspension. If empty, only pods show it.
  Text active;         // A list or map whose items have a count `active`, which a stop makes 0.
  StatusTest ready;
  StatusTest succeeded;
  StatusTest failed;
  Special special = Special::None;

  std::string api_version() const;  // "batch/v1", "v1"
  bool is_pod() const { return special == Special::Pod; }
  bool gates_pods() const { return suspend.empty() && !is_pod(); }
};

// Pointers to its rows stay valid until the next add().
class KindTable {
 public:
  KindTable();  // With the built-in kinds, Job and Pod first.
  static const KindTable& built_in();

  // Adds a list of rows, as a config file has it under `kinds`; null adds nothing. A row replaces
  // one of the same group and kind. The error's field starts with "kinds[N]", and nothing is added.
  Result<> add(const codec::Json& rows);

  const std::vector<KindRow>& rows() const { return rows_; }
  const KindRow* find(std::string_view group, std::string_view kind) const;  // Null if none.
  // By the `apiVersion` and `kind` of a document or of an owner reference, in any version.
  const KindRow* find(const codec::Json& typed) const;

 private:
  std::vector<KindRow> rows_;
};

// One pod template of a job, and how many pods it makes at a time.
struct JobPodSet {
  Text name;
  std::int32_t count = 1;
  std::int32_t pods_per_replica = 1;  // Of a rule with `job_spec`.
  std::string path;                   // Of the template; a list's items go by their number.
  codec::Json pod_template;
  std::string item;         // The path of what holds the template and the count.
  bool is_implied = false;  // The operator supplies the template, and the job has none at `path`.
};

inline constexpr std::string_view ray_submitter_path = "spec.submitterPodTemplate";

// The rule of a training job whose replica types are the map at that path.
PodSetRule replica_types_at(Text path);

// In an order that does not depend on that of a map's members. Invalid, with the field, if a count
// or a template is none, or if there is no pod set.
Result<std::vector<JobPodSet>> pod_sets_of(const KindRow& kind, const codec::Json& job);

Text pod_set_name(std::string_view name);  // "Parameter_Server" gives "parameter-server".

// The value at a path, or null. The empty path is the root.
const codec::Json& value_at(const codec::Json& root, std::string_view path);
// Makes the objects on the way. Requires that the items of lists on the way exist.
codec::Json& edit_at(codec::Json& root, std::string_view path);

}  // namespace sluice::manifests
