#include "engine/quota/requests.h"

#include <algorithm>

#include "engine/model/sorted.h"

namespace sluice {
namespace {

// A limit stands in for a missing request.
Decimals effective_requests(const ResourceBlock& block) {
  Decimals requests = block.requests;
  for (const ResourceDecimal& limit : block.limits) {
    if (find_named(block.requests, limit.name) == nullptr)
      add_to(requests, limit.name, limit.value);
  }
  return requests;
}

void add_each(Decimals& totals, const Decimals& more) {
  for (const ResourceDecimal& entry : more) add_to(totals, entry.name, entry.value);
}

void raise_each(Decimals& peaks, const Decimals& others) {
  for (const ResourceDecimal& other : others) {
    Decimal& peak = sorted_entry(peaks, other.name).value;
    peak = std::max(peak, other.value);
  }
}

bool counts_at_pod_level(std::string_view resource) {
  return resource == "cpu" || resource == "memory" || resource.starts_with("hugepages-");
}

bool exceeds_limits(const ResourceBlock& block) {
  return std::ranges::any_of(block.limits, [&](const ResourceDecimal& limit) {
    const ResourceDecimal* request = find_named(block.requests, limit.name);
    return request != nullptr && request->value > limit.value;
  });
}

Decimals without_prefixes(Decimals requests, const List<Text>& prefixes) {
  for (const Text& prefix : prefixes) {
    requests.erase_if([&](const ResourceDecimal& r) { return r.name.view().starts_with(prefix); });
  }
  return requests;
}

Decimals transformed(const Decimals& requests, const List<Transformation>& transformations) {
  Decimals kept = requests;
  Decimals outputs;
  for (const Transformation& rule : transformations) {
    const ResourceDecimal* input = find_named(requests, rule.input);
    if (input == nullptr) continue;
    const ResourceDecimal* multiplier = find_named(requests, rule.multiply_by);
    const Decimal base = multiplier == nullptr ? input->value : input->value * multiplier->value;
    for (const ResourceQuantity& output : rule.outputs) {
      add_to(outputs, output.name, base * output.quantity.value());
    }
    if (rule.strategy == TransformStrategy::Replace) {
      kept.erase_if([&](const ResourceDecimal& entry) { return entry.name == rule.input; });
    }
  }
  for (const ResourceDecimal& output : outputs) {
    add_to(kept, output.name, std::max(output.value, Decimal{}));
  }
  return kept;
}

}  // namespace

Decimals pod_requests(const PodResources& pod) {
  Decimals sidecars;
  Decimals peak;
  for (const InitContainer& init : pod.init_containers) {
    Decimals requests = effective_requests(init.resources);
    if (init.is_sidecar) {
      add_each(sidecars, requests);
    } else {
      add_each(requests, sidecars);
      raise_each(peak, requests);
    }
  }
  Decimals total = sidecars;
  for (const ResourceBlock& container : pod.containers) {
    add_each(total, effective_requests(container));
  }
  raise_each(total, peak);
  for (const ResourceDecimal& entry : effective_requests(pod.pod_level)) {
    if (counts_at_pod_level(entry.name)) sorted_entry(total, entry.name).value = entry.value;
  }
  add_each(total, pod.overhead);
  return total;
}

bool has_request_above_limit(const PodResources& pod) {
  return std::ranges::any_of(pod.containers, exceeds_limits) ||
         std::ranges::any_of(pod.init_containers, exceeds_limits, &InitContainer::resources) ||
         exceeds_limits(pod.pod_level);
}

Amounts per_pod_amounts(const Decimals& requests, const ResourceSettings& settings) {
  const Decimals counted = transformed(
      without_prefixes(requests, settings.exclude_resource_prefixes), settings.transformations);
  Amounts amounts;
  amounts.reserve(counted.size());
  for (const ResourceDecimal& entry : counted) {
    amounts.push_back({entry.name, to_amount(entry.name, entry.value)});
  }
  return amounts;
}

RequestTotals total_requests(const UnitSpec& spec) {
  RequestTotals totals;
  for (const PodSet& pod_set : spec.pod_sets) {
    for (const ResourceDecimal& request : pod_set.pod.requests) {
      add_to(pod_set.spot ? totals.spot : totals.charged, request.name,
             saturating_multiply(to_amount(request.name, request.value), pod_set.count));
    }
  }
  return totals;
}

}  // namespace sluice
