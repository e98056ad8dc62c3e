#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "engine/model/text.h"

namespace sluice {

// A change's number from the store's one rising counter. Revision{} is "none".
enum class Revision : std::uint64_t {};

constexpr std::uint64_t number(Revision revision) { return static_cast<std::uint64_t>(revision); }
constexpr Revision next(Revision revision) { return Revision{number(revision) + 1}; }

// The numbers are stored. Each kind comes after those that it refers to. kinds.h has their traits.
enum class Kind : std::uint8_t {
  Settings,
  Namespace,
  PriorityClass,
  WorkloadPriorityClass,
  ResourceFlavor,
  AdmissionCheck,
  Cohort,
  ClusterQueue,
  LocalQueue,
  Unit,
  Lease,
  Event,
};
inline constexpr std::size_t kind_count = 12;

// How a kind is named on the Kubernetes API.
struct KindInfo {
  Kind kind;
  std::string_view name;                        // "Workload"
  std::string_view plural;                      // "workloads"
  std::string_view group;                       // Empty for the core group.
  std::string_view version;                     // "v1beta2"
  std::array<std::string_view, 3> short_names;  // Unused places are empty.
  bool namespaced;
  bool has_status;  // Whether it has the /status subresource.
};

const KindInfo& info(Kind kind);
std::span<const KindInfo> all_kinds();
std::string api_version(Kind kind);  // "kueue.x-k8s.io/v1beta2", "v1"

// Keys sort by kind, namespace and name, bytewise.
struct Key {
  Kind kind = Kind::Unit;
  Text ns;  // Empty for a kind that is not namespaced.
  Text name;

  bool operator==(const Key&) const = default;
  std::strong_ordering operator<=>(const Key&) const = default;
};

// For messages: `unit team/train`, `cluster queue gpus`.
std::string to_string(const Key& key);

inline constexpr std::string_view default_namespace = "default";

// A UUID. It tells apart the objects that have had one name. Uid{} is "none".
struct Uid {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Uid&) const = default;
};

std::string to_string(Uid uid);
std::optional<Uid> parse_uid(std::string_view text);

}  // namespace sluice
