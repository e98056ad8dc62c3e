#pragma once

#include <span>
#include <string_view>

namespace sluice::codec {

struct KubernetesField {
  std::string_view owner;  // "Container"
  std::string_view name;   // "command"
  std::string_view type;   // As Go writes it: "[]string"
};

// The fields of Pod, Job, CronJob and all that they hold, sorted by owner.
std::span<const KubernetesField> kubernetes_fields();

}  // namespace sluice::codec
