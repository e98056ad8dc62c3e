#pragma once

#include <vector>

#include "engine/model/quantity.h"
#include "engine/model/settings.h"
#include "engine/model/unit.h"

namespace sluice {

// A `resources` block of a pod template.
struct ResourceBlock {
  Decimals requests;
  Decimals limits;
};

struct InitContainer {
  ResourceBlock resources;
  bool is_sidecar = false;  // restartPolicy: Always
};

struct PodResources {
  std::vector<ResourceBlock> containers;
  std::vector<InitContainer> init_containers;
  ResourceBlock pod_level;
  Decimals overhead;
};

// What one pod asks for by Kubernetes' rules, in exact decimals.
Decimals pod_requests(const PodResources& pod);
bool has_request_above_limit(const PodResources& pod);

// One pod's requests in quota's terms: excluded, transformed, and then rounded up once.
Amounts per_pod_amounts(const Decimals& requests, const ResourceSettings& settings);

// A unit's requests over all of its pods, before any configured transformation.
struct RequestTotals {
  Amounts charged;
  Amounts spot;
};
RequestTotals total_requests(const UnitSpec& spec);

}  // namespace sluice
