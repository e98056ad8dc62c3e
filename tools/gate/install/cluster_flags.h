#pragma once

#include <string>
#include <vector>

#include "tools/command/command.h"
#include "tools/gate/cluster/connection.h"

namespace sluice::gate {

// How each command of sluice-gate is told its cluster.
struct ClusterFlags {
  std::string kubeconfig;
  std::string context;
  std::string space;

  std::vector<Option> options_before(const std::vector<Option>& others);
  Result<cluster::Connection> connection() const;
};

void start_logging();

}  // namespace sluice::gate
