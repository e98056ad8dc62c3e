#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice::fuzz {

using Inputs = std::vector<std::string>;

// One parser, with what must hold of all that it reads.
struct Target {
  std::string_view name;
  // Returns whether the product accepted the input. Throws if a property does not hold.
  bool (*run)(std::string_view input);
  // Inputs that the product accepts. Binary ones come from today's encoders, so none is stored.
  Inputs (*seeds)();
  bool reads_documents = false;  // Its inputs are JSON or YAML.
};

extern const Target frames_target;
extern const Target http_target;
extern const Target objects_target;
extern const Target patches_target;
extern const Target protobuf_target;
extern const Target selectors_target;
extern const Target quantities_target;
extern const Target manifests_target;
extern const Target imports_target;
extern const Target records_target;
extern const Target workloads_target;
extern const Target routes_target;
extern const Target replication_target;
extern const Target configs_target;
extern const Target jobs_target;
extern const Target replies_target;
extern const Target checkpoints_target;

inline constexpr const Target* targets[] = {
    &frames_target,    &http_target,       &objects_target,     &patches_target, &protobuf_target,
    &selectors_target, &quantities_target, &manifests_target,   &imports_target, &records_target,
    &workloads_target, &routes_target,     &replication_target, &configs_target, &jobs_target,
    &replies_target,   &checkpoints_target};

}  // namespace sluice::fuzz
