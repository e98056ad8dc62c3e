#include "tools/gate/install/cluster_flags.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace sluice::gate {

std::vector<Option> ClusterFlags::options_before(const std::vector<Option>& others) {
  std::vector<Option> all{
      {"--kubeconfig", "FILE", "The cluster (default: the pod's service account)",
       into(kubeconfig)},
      {"--context", "NAME", "The kubeconfig's context (default: its current one)", into(context)},
      {"--namespace", "NAME",
       "For the gate's Lease and Secrets (default: the context's or the pod's)", into(space)}};
  all.insert(all.end(), others.begin(), others.end());
  return all;
}

Result<cluster::Connection> ClusterFlags::connection() const {
  if (!context.empty() && kubeconfig.empty()) return usage_error("--context needs --kubeconfig");
  auto found = kubeconfig.empty() ? cluster::read_service_account()
                                  : cluster::read_kubeconfig(kubeconfig, context);
  if (kubeconfig.empty() && !found && found.error().code == Code::NotFound) {
    return usage_error("--kubeconfig is required outside a pod");
  }
  if (found && !space.empty()) found->home_namespace = space;
  return found;
}

void start_logging() {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("sluice-gate"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
}

}  // namespace sluice::gate
