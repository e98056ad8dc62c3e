#include "engine/model/key.h"

#include <fmt/core.h>

#include <charconv>

#include "engine/model/syntax.h"

namespace sluice {
namespace {

constexpr std::string_view kueue_group = "kueue.x-k8s.io";
constexpr std::string_view kueue_version = "v1beta2";

// clang-format off
constexpr std::array<KindInfo, kind_count> kind_table{{
    // The last two columns: namespaced, has a status.
    {Kind::Settings, "Settings", "settings", "sluice", "v1", {}, false, false},
    {Kind::Namespace, "Namespace", "namespaces", "", "v1", {"ns"}, false, false},
    {Kind::PriorityClass, "PriorityClass", "priorityclasses", "scheduling.k8s.io", "v1",
     {"pc"}, false, false},
    {Kind::WorkloadPriorityClass, "WorkloadPriorityClass", "workloadpriorityclasses", kueue_group,
     kueue_version, {"wpc"}, false, false},
    {Kind::ResourceFlavor, "ResourceFlavor", "resourceflavors", kueue_group, kueue_version,
     {"flavor", "flavors", "rf"}, false, false},
    {Kind::AdmissionCheck, "AdmissionCheck", "admissionchecks", kueue_group, kueue_version,
     {"ac"}, false, true},
    {Kind::Cohort, "Cohort", "cohorts", kueue_group, kueue_version, {"co"}, false, true},
    {Kind::ClusterQueue, "ClusterQueue", "clusterqueues", kueue_group, kueue_version,
     {"cq"}, false, true},
    {Kind::LocalQueue, "LocalQueue", "localqueues", kueue_group, kueue_version,
     {"queue", "queues", "lq"}, true, true},
    {Kind::Unit, "Workload", "workloads", kueue_group, kueue_version,
     {"kwl", "kueueworkload", "kueueworkloads"}, true, true},
    {Kind::Lease, "Lease", "leases", "coordination.k8s.io", "v1", {}, true, false},
    {Kind::Event, "Event", "events", "", "v1", {"ev"}, true, false},
}};
// clang-format on

constexpr std::array<std::string_view, kind_count> kind_nouns{
    "settings",       "namespace",
    "priority class", "workload priority class",
    "flavor",         "admission check",
    "cohort",         "cluster queue",
    "local queue",    "unit",
    "lease",          "event"};

}  // namespace

const KindInfo& info(Kind kind) { return kind_table.at(static_cast<std::size_t>(kind)); }

std::span<const KindInfo> all_kinds() { return kind_table; }

std::string_view noun(Kind kind) { return kind_nouns.at(static_cast<std::size_t>(kind)); }

std::string api_version(Kind kind) {
  const KindInfo& names = info(kind);
  return fmt::format("{}{}{}", names.group, names.group.empty() ? "" : "/", names.version);
}

std::string to_string(const Key& key) {
  return fmt::format("{} {}{}{}", noun(key.kind), printable(key.ns), key.ns.empty() ? "" : "/",
                     printable(key.name));
}

std::string to_string(Uid uid) {
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", uid.high >> 32U,
                     uid.high >> 16U & 0xffffU, uid.high & 0xffffU, uid.low >> 48U,
                     uid.low & 0xffff'ffff'ffffU);
}

std::optional<Uid> parse_uid(std::string_view text) {
  if (text.size() != 36) return std::nullopt;
  Uid uid;
  int bits = 0;
  for (const int digits : {8, 4, 4, 4, 12}) {
    const std::string_view group = take_until(text, '-');
    std::uint64_t value = 0;
    const char* end = std::from_chars(group.data(), group.data() + group.size(), value, 16).ptr;
    if (std::ssize(group) != digits || end != group.data() + group.size()) return std::nullopt;
    std::uint64_t& half = bits < 64 ? uid.high : uid.low;
    half = half << (4 * digits) | value;
    bits += 4 * digits;
  }
  return uid;
}

}  // namespace sluice
