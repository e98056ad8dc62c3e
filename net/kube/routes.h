#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/key.h"
#include "storage/codec/json/objects.h"
#include "storage/codec/json/versions.h"

namespace sluice::kube {

// A kind in one version of an API group. Events are in two groups, and Kueue's kinds in two
// versions.
struct Resource {
  Kind kind = Kind::Unit;
  codec::JsonForm form;
  bool is_v1beta1 = false;  // Its documents are converted on their way in and out.

  std::string_view api_version() const {
    return is_v1beta1 ? codec::v1beta1 : codec::api_version_of(kind, form);
  }
  std::string_view version() const { return api_version().substr(api_version().find('/') + 1); }
  std::string_view group() const;  // Empty for the core group.
  bool is_kueue() const { return group() == info(Kind::Unit).group; }
};

// All that are served, those of one group and version together.
std::span<const Resource> resources();

// "visibility.kueue.x-k8s.io/v1beta2", for one of Kueue's kinds in that version.
std::string visibility_version_of(const Resource& resource);

// "api/v1", "apis/kueue.x-k8s.io/v1beta2".
std::string path_of(std::string_view api_version);

enum class Part : std::uint8_t {
  Collection,
  Object,
  Status,
  PendingWorkloads,
  Explanation,
  Estimates,
  History,
};

// sluice's own subresources, which are only read.
struct Subresource {
  Part part;
  std::string_view name;
  std::string_view kind;  // Of its answer.
};
std::vector<Subresource> own_subresources(const Resource& resource);

struct Route {
  Resource resource;
  Part part = Part::Collection;
  Key key;  // A collection has no name, and no namespace if it spans them all.

  bool is_own_subresource() const { return part >= Part::Explanation; }
  bool spans_namespaces() const { return info(key.kind).namespaced && key.ns.empty(); }
};

// Empty if the path names no resource.
std::optional<Route> find_route(std::span<const std::string> path);

}  // namespace sluice::kube
