#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/key.h"
#include "storage/codec/json/objects.h"

namespace sluice::kube {

// A kind in one API group. Events are in two.
struct Resource {
  Kind kind = Kind::Unit;
  codec::JsonForm form;

  std::string_view api_version() const { return codec::api_version_of(kind, form); }
  std::string_view group() const;  // Empty for the core group.
  bool is_kueue() const { return group() == info(Kind::Unit).group; }
};

// All that are served, those of one group together.
std::span<const Resource> resources();

inline constexpr std::string_view visibility_version = "visibility.kueue.x-k8s.io/v1beta2";

// "api/v1", "apis/kueue.x-k8s.io/v1beta2".
std::string path_of(std::string_view api_version);

enum class Part : std::uint8_t { Collection, Object, Status, PendingWorkloads };

struct Route {
  Resource resource;
  Part part = Part::Collection;
  Key key;  // A collection has no name, and no namespace if it spans them all.

  bool spans_namespaces() const { return info(key.kind).namespaced && key.ns.empty(); }
};

// Empty if the path names no resource.
std::optional<Route> find_route(std::span<const std::string> path);

}  // namespace sluice::kube
