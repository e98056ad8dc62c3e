#include "tools/cli/unit_request.h"

#include "engine/model/annotations.h"
#include "tools/cli/names.h"

namespace sluice::cli {

Result<Object> UnitRequest::build() const {
  if (priority && !priority_class.empty()) {
    return usage_error("--priority and --priority-class exclude each other");
  }
  Object unit = make_object({Kind::Unit, ns, name});
  unit.definition.edit().metadata.labels = labels;
  if (expected_duration) {
    set_label(unit.definition.edit().metadata.annotations, annotation::expected_duration,
              format_duration(*expected_duration));
  }
  auto& spec = unit.edit_spec<UnitSpec>();
  spec.queue_name = queue;
  spec.priority = priority;
  if (!priority_class.empty()) spec.priority_class_ref.edit().name = priority_class;
  if (time_limit) spec.maximum_execution_time_seconds = whole_seconds(*time_limit);
  PodSet& pods = spec.pod_sets.push_back({.count = count});
  for (const ResourceQuantity& request : requests) {
    add_to(pods.pod.requests, request.name, request.quantity.value());
  }
  return unit;
}

std::vector<Option> unit_options(UnitRequest& request) {
  const auto add_label = [&request](std::string_view name, std::string_view value) -> Result<> {
    set_label(request.labels, name, value);
    return {};
  };
  return {
      {"-q,--queue", "NAME", "The local queue to wait in", into(request.queue), Use::Required},
      {"-r,--request", "AMOUNTS", "What each pod asks for, as in cpu=2,memory=8Gi",
       into_quantities(request.requests), Use::Repeated},
      {"--count", "N", "The number of pods, which are admitted together (default: 1)",
       into(request.count, 0)},
      {"--priority", "N", "Higher goes first (default: 0)", into(request.priority)},
      {"--priority-class", "NAME", "Take the priority from this workload priority class",
       into(request.priority_class)},
      {"--time-limit", "DURATION", "Deactivate the unit once it has been admitted this long",
       into(request.time_limit)},
      {"--expected-duration", "DURATION", "How long it will run; for start estimates and backfill",
       into(request.expected_duration)},
      {"--label", "KEY=VALUE", "A label", pairs_reader("team=a", add_label), Use::Repeated},
      namespace_option(request.ns),
  };
}

}  // namespace sluice::cli
