#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>
#include <variant>

#include "engine/model/builtin.h"
#include "engine/model/key.h"
#include "engine/model/queue.h"
#include "engine/model/settings.h"
#include "engine/model/unit.h"

// The table of kinds: what each one is called, what it holds and what the engine does with it.
namespace sluice {

// The positions are stored. Large and rare specs are boxed, since every unit pays for the largest.
using Spec =
    std::variant<UnitSpec, Box<Settings>, NamespaceSpec, PriorityClassSpec, FlavorSpec, CheckSpec,
                 CohortSpec, ClusterQueueSpec, LocalQueueSpec, Box<LeaseSpec>, Box<EventSpec>>;
using Status = std::variant<std::monostate, UnitStatus, QueueStatus, CohortStatus, CheckStatus>;

// The position of T among a variant's alternatives.
template <class T, class Variant>
struct AlternativeIndex;
template <class T, class... Alternatives>
struct AlternativeIndex<T, std::variant<Alternatives...>> {
  static_assert((std::is_same_v<T, Alternatives> || ...), "add the type to Spec or Status");
  static constexpr std::array is_it{std::is_same_v<T, Alternatives>...};
  static constexpr std::size_t value = std::find(is_it.begin(), is_it.end(), true) - is_it.begin();
};

enum class EngineUse : std::uint8_t {
  None,       // It is only stored.
  Lifecycle,  // The engine has rules for it, and no cohort tree depends on it.
  Quota,      // The engine has rules for it, and builds cohort trees from it.
};

// Where a JSON document has the spec's fields.
enum class SpecPlace : std::uint8_t { UnderSpec, TopLevel };

struct KindTraits {
  KindInfo api;
  std::string_view noun;     // For messages.
  std::string_view purpose;  // For `kubectl explain`.
  std::size_t spec_index;    // In Spec.
  std::size_t status_index;  // In Status; 0 for none.
  EngineUse engine_use;
  SpecPlace spec_place;
};

namespace kind_table {

template <class SpecType, class StatusType = std::monostate>
constexpr KindTraits row(KindInfo api, EngineUse use, std::string_view noun,
                         std::string_view purpose, SpecPlace place = SpecPlace::UnderSpec) {
  api.has_status = !std::is_same_v<StatusType, std::monostate>;
  return {api,
          noun,
          purpose,
          AlternativeIndex<SpecType, Spec>::value,
          AlternativeIndex<StatusType, Status>::value,
          use,
          place};
}

// A switch, so that a kind without a row does not compile.
constexpr KindTraits row_of(Kind kind) {
  constexpr std::string_view kueue = "kueue.x-k8s.io";
  constexpr std::string_view beta = "v1beta2";
  constexpr bool namespaced = true;
  // clang-format off
  switch (kind) {
    case Kind::Settings:
      return row<Box<Settings>>(
          {kind, "Settings", "settings", "sluice", "v1"},
          EngineUse::Quota, "settings", "The settings that affect decisions.");
    case Kind::Namespace:
      return row<NamespaceSpec>(
          {kind, "Namespace", "namespaces", "", "v1", {"ns"}},
          EngineUse::Quota, "namespace",
          "A scope for the names of units, local queues, leases and events.");
    case Kind::PriorityClass:
      return row<PriorityClassSpec>(
          {kind, "PriorityClass", "priorityclasses", "scheduling.k8s.io", "v1", {"pc"}},
          EngineUse::Lifecycle, "priority class",
          "A named priority, as Kubernetes has them for pods.", SpecPlace::TopLevel);
    case Kind::WorkloadPriorityClass:
      return row<PriorityClassSpec>(
          {kind, "WorkloadPriorityClass", "workloadpriorityclasses", kueue, beta, {"wpc"}},
          EngineUse::Lifecycle, "workload priority class",
          "A named priority for units.", SpecPlace::TopLevel);
    case Kind::ResourceFlavor:
      return row<FlavorSpec>(
          {kind, "ResourceFlavor", "resourceflavors", kueue, beta, {"flavor", "flavors", "rf"}},
          EngineUse::Quota, "flavor",
          "One variety of resources, such as a model of GPU, and the nodes that have it.");
    case Kind::AdmissionCheck:
      return row<CheckSpec, CheckStatus>(
          {kind, "AdmissionCheck", "admissionchecks", kueue, beta, {"ac"}},
          EngineUse::Quota, "admission check",
          "A controller's verdict that units need before they are admitted.");
    case Kind::Cohort:
      return row<CohortSpec, CohortStatus>(
          {kind, "Cohort", "cohorts", kueue, beta, {"co"}},
          EngineUse::Quota, "cohort", "A group of cluster queues that lend each other quota.");
    case Kind::ClusterQueue:
      return row<ClusterQueueSpec, QueueStatus>(
          {kind, "ClusterQueue", "clusterqueues", kueue, beta, {"cq"}},
          EngineUse::Quota, "cluster queue",
          "A pool of quota and the rules by which units are admitted to it.");
    case Kind::LocalQueue:
      return row<LocalQueueSpec, QueueStatus>(
          {kind, "LocalQueue", "localqueues", kueue, beta, {"queue", "queues", "lq"}, namespaced},
          EngineUse::Quota, "local queue", "A namespace's way into a cluster queue.");
    case Kind::Unit:
      return row<UnitSpec, UnitStatus>(
          {kind, "Workload", "workloads", kueue, beta, {"kwl", "kueueworkload", "kueueworkloads"},
           namespaced},
          EngineUse::Lifecycle, "unit", "A unit: one job's pod sets, which are admitted together.");
    case Kind::Lease:
      return row<Box<LeaseSpec>>(
          {kind, "Lease", "leases", "coordination.k8s.io", "v1", {}, namespaced},
          EngineUse::None, "lease", "A lock with a time limit, for leader election.");
    case Kind::Event:
      return row<Box<EventSpec>>(
          {kind, "Event", "events", "", "v1", {"ev"}, namespaced},
          EngineUse::Lifecycle, "event",
          "A report of something that happened to an object.", SpecPlace::TopLevel);
  }
  // clang-format on
  return {};
}
static_assert(row_of(static_cast<Kind>(kind_count)).noun.empty(), "raise kind_count in key.h");

inline constexpr auto rows = [] {
  std::array<KindTraits, kind_count> all{};
  for (std::size_t i = 0; i < kind_count; ++i) all[i] = row_of(static_cast<Kind>(i));
  return all;
}();

}  // namespace kind_table

constexpr const KindTraits& traits_of(Kind kind) {
  return kind_table::rows[static_cast<std::size_t>(kind)];
}

// A switch of the engine whose `default:` does nothing asserts this number. That is right for a new
// kind that is only stored, and any other does not compile until each switch has been looked at.
inline constexpr auto kinds_with_rules =
    std::count_if(kind_table::rows.begin(), kind_table::rows.end(),
                  [](const KindTraits& kind) { return kind.engine_use != EngineUse::None; });

}  // namespace sluice
