#pragma once

#include <string_view>

#include "tools/gate/jobs/names.h"

// The kinds that get no unit themselves, but make pods or jobs from a template.
namespace sluice::gate {

struct Maker {
  std::string_view group;
  std::string_view kind;
  std::string_view resource;
  std::string_view template_name;  // The member of `spec`.
};

inline constexpr Maker makers[] = {
    {"apps", "Deployment", "deployments", "template"},
    {"apps", "StatefulSet", "statefulsets", "template"},
    {"batch", "CronJob", "cronjobs", "jobTemplate"},
};

// The webhook copies these from a maker to its template.
inline constexpr std::string_view inherited_labels[] = {names::queue, names::priority_class};

}  // namespace sluice::gate
