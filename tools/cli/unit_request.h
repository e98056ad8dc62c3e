#pragma once

#include <optional>
#include <vector>

#include "engine/model/object.h"
#include "tools/command/command.h"

namespace sluice::cli {

// A unit of one pod set, as `submit` and `run` take it from the command line.
struct UnitRequest {
  Text name;
  Text ns = default_namespace;
  Text queue;
  List<ResourceQuantity> requests;
  std::int32_t count = 1;
  std::optional<std::int32_t> priority;
  Text priority_class;
  std::optional<Duration> time_limit;
  std::optional<Duration> expected_duration;
  Labels labels;

  Result<Object> build() const;
};

std::vector<Option> unit_options(UnitRequest& request);  // All but the name.

}  // namespace sluice::cli
