#include "net/kube/routes.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace sluice::kube {
namespace {

// kubectl gives a name that two groups have to the first, so the core group and Kueue's lead.
auto discovery_order(const Resource& resource) {
  const bool is_core = resource.group().empty();
  return std::tuple(!is_core, !resource.is_kueue(), resource.is_v1beta1, resource.api_version(),
                    is_core ? std::string_view() : info(resource.kind).plural);
}

std::vector<Resource> served_resources() {
  std::vector<Resource> served;
  for (const KindInfo& kind : all_kinds()) {
    if (kind.kind != Kind::Settings) served.push_back({kind.kind});
    if (kind.kind != Kind::Settings && Resource{kind.kind}.is_kueue()) {
      served.push_back({.kind = kind.kind, .is_v1beta1 = true});
    }
  }
  served.push_back({Kind::Event, {.events_group = true}});
  std::ranges::stable_sort(served, {}, discovery_order);
  return served;
}

bool is_queue(Kind kind) { return kind == Kind::ClusterQueue || kind == Kind::LocalQueue; }

const Resource* find_resource(std::string_view version, std::string_view plural) {
  for (const Resource& resource : resources()) {
    if (info(resource.kind).plural != plural) continue;
    if (version == resource.api_version() ||
        (is_queue(resource.kind) && version == visibility_version_of(resource))) {
      return &resource;
    }
  }
  return nullptr;
}

}  // namespace

std::string_view Resource::group() const {
  const std::size_t slash = api_version().find('/');
  return slash == std::string_view::npos ? std::string_view() : api_version().substr(0, slash);
}

std::span<const Resource> resources() {
  static const std::vector<Resource> served = served_resources();
  return served;
}

std::string visibility_version_of(const Resource& resource) {
  return std::string("visibility.").append(resource.api_version());
}

std::vector<Subresource> own_subresources(const Resource& resource) {
  if (!resource.is_kueue() || resource.is_v1beta1) return {};
  std::vector<Subresource> all{{Part::History, "history", "History"}};
  if (resource.kind == Kind::Unit) all.push_back({Part::Explanation, "explanation", "Explanation"});
  if (is_queue(resource.kind)) all.push_back({Part::Estimates, "estimates", "Estimates"});
  return all;
}

std::string path_of(std::string_view api_version) {
  return std::string(api_version == "v1" ? "api/" : "apis/").append(api_version);
}

std::optional<Route> find_route(std::span<const std::string> path) {
  const bool core = path.size() > 2 && path[0] == "api" && path[1] == "v1";
  if (!core && (path.size() <= 3 || path[0] != "apis")) return std::nullopt;
  const std::string version = core ? path[1] : path[1] + '/' + path[2];
  path = path.subspan(core ? 2 : 3);

  Route route;
  if (path.size() > 2 && path[0] == "namespaces") {
    route.key.ns = path[1];
    path = path.subspan(2);
  }
  const Resource* resource = find_resource(version, path[0]);
  if (resource == nullptr || path.size() > 3) return std::nullopt;
  const KindInfo& kind = info(resource->kind);
  route.resource = *resource;
  route.key.kind = kind.kind;
  if (!kind.namespaced && !route.key.ns.empty()) return std::nullopt;

  if (path.size() > 1) {
    if (route.spans_namespaces()) return std::nullopt;
    route.key.name = path[1];
    route.part = Part::Object;
  }
  if (version != resource->api_version()) {
    if (path.size() != 3 || path[2] != "pendingworkloads") return std::nullopt;
    route.part = Part::PendingWorkloads;
  } else if (path.size() == 3 && path[2] == "status" && kind.has_status) {
    route.part = Part::Status;
  } else if (path.size() == 3) {
    const std::vector<Subresource> own = own_subresources(*resource);
    const auto found = std::ranges::find(own, std::string_view(path[2]), &Subresource::name);
    if (found == own.end()) return std::nullopt;
    route.part = found->part;
  }
  return route;
}

}  // namespace sluice::kube
