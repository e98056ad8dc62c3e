#include "tools/gate/install/api_services.h"

#include <fmt/core.h>

namespace sluice::gate::install {

Result<bool> for_each_api_service(
    cluster::Client& api,
    const std::function<Result<>(const std::string& path, const codec::Json& service)>& visit) {
  bool has_all = true;
  for (const char* group : {"kueue.x-k8s.io", "visibility.kueue.x-k8s.io"}) {
    for (const char* version : {"v1beta1", "v1beta2"}) {
      const std::string path =
          fmt::format("/apis/apiregistration.k8s.io/v1/apiservices/{}.{}", version, group);
      const Result<codec::Json> service = api.find(path);
      SLUICE_TRY(service);
      const bool is_ours =
          (*service)["spec"]["service"]["namespace"].text() == api.connection().home_namespace &&
          (*service)["spec"]["service"]["name"].text() == "sluice";
      if (is_ours) SLUICE_TRY(visit(path, *service));
      has_all &= is_ours;
    }
  }
  return has_all;
}

}  // namespace sluice::gate::install
