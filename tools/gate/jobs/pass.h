#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/model/transaction.h"
#include "storage/codec/json/value.h"
#include "tools/gate/jobs/subject.h"
#include "tools/manifests/kind_table.h"

// The whole protocol between a job and its unit, as a function without I/O, clock or state.
namespace sluice::gate {

// What passes look up. An empty function finds nothing.
struct Surroundings {
  // From sluice: a ResourceFlavor or a WorkloadPriorityClass, or null.
  std::function<ObjectPtr(const Key&)> find;
  // From the cluster, as its API has them.
  std::function<std::vector<codec::Json>()> priority_classes;
  std::function<std::vector<codec::Json>(std::string_view ns)> limit_ranges;
  std::function<codec::Json(std::string_view name)> runtime_class;  // Null if there is none.
};

// Of a job that is_child(): the state of the queued job that it descends from.
enum class Parentage : std::uint8_t { None, Unqueued, Held, Started };

// One subject as the caches have it. Any part may be out of date. Objects of the cluster may lack
// `apiVersion`, `kind`, `managedFields` and kubectl's last-applied annotation, but nothing else.
struct View {
  Subject subject;
  const manifests::KindRow* kind = nullptr;
  // Null if it is gone; one with another uid counts as gone. Not read if the subject is_pod().
  codec::Json job;
  // Of a kind that is suspended: those with the label names::job_uid. Their metadata is enough if
  // those in a final phase are left out.
  // Of any other: the whole pods with the label names::managed whose subject_of() this is.
  std::vector<codec::Json> pods;
  // In a fresh view, if may_have_unlabelled_pods(): the job's other pods that have not ended.
  std::vector<codec::Json> unlabelled_pods;
  Parentage parentage = Parentage::None;
  ObjectPtr unit;  // At subject.unit_key(), or null.
  // The job, and after it the pods, were read from the API server for this pass.
  bool is_fresh = false;
  Timestamp now;
  // Since when each step has said `is_stopped`. Forgetting it only makes a release wait longer.
  std::optional<Timestamp> stopped_since;
};

struct ClusterWrite {
  enum class Verb : std::uint8_t {
    Patch,        // `body` is a JSON merge patch, with the resourceVersion that it was decided on.
    PatchStatus,  // The same, to the subresource `status`.
    Delete,       // `body` is the DeleteOptions.
  };

  Verb verb = Verb::Patch;
  Text api_version;
  Text resource;
  Text ns;
  Text name;
  codec::Json body;
};

using Write = std::variant<ClusterWrite, Transaction>;

// An Event for the cluster.
struct JobEvent {
  codec::Json involved_object;  // apiVersion, kind, namespace, name and uid.
  bool is_warning = false;
  Text reason;
  std::string message;
  bool is_routine = false;  // It gives way to others when many wait to be written.
};

struct Step {
  // To be made in order, each once the one before has succeeded. After a failure drop the rest, and
  // pass again later. After success the changes that they cause call for the next pass.
  std::vector<Write> writes;
  // To be recorded once all writes have succeeded. A step without writes gives its Events again in
  // each pass, so leave out one that equals the subject's last.
  std::vector<JobEvent> events;
  // If the cluster keeps refusing a write: this takes the unit out of its queue, so that its quota
  // is not stranded.
  std::optional<Transaction> way_out;
  bool is_stopped = false;  // The job has run on the unit's quota, and may make no more pods.
  // The next step cannot be taken on a cache's word. Pass again at once with a fresh view.
  bool needs_fresh_view = false;
  std::optional<Timestamp> again_at;  // Pass again then, even if nothing has changed.
};

// The next step. Call it whenever the subject's job, pods or unit change. A step that has a warning
// and no writes may wait for the surroundings, so pass again when those change.
Step pass(const View& view, const Surroundings& surroundings);

// The warning for a write that was refused for good, as Invalid or Forbidden. Empty if the view has
// no object to put it on.
std::optional<JobEvent> refusal_event(const View& view, std::string_view message);

}  // namespace sluice::gate
