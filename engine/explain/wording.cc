#include "engine/explain/wording.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/quota/requests.h"

namespace sluice::explain {

bool may_name(const Inquiry& inquiry, const Key& key) {
  return inquiry.namespaces.empty() || std::ranges::count(inquiry.namespaces, key.ns) > 0;
}

std::string mention(const Inquiry& inquiry, const Key& unit) {
  if (!may_name(inquiry, unit)) return "a unit of another namespace";
  return fmt::format("{}/{}", unit.ns, unit.name);
}

UnitSummary summarize(const Inquiry& inquiry, Books& books, const Object& unit) {
  UnitSummary summary{.phase = phase_of(unit), .priority = priority_of(unit)};
  if (may_name(inquiry, unit.key())) {
    summary.ns = unit.key().ns;
    summary.name = unit.key().name;
  }
  if (const ClusterQueueBook* queue = books.cluster_queue_of(unit)) {
    summary.cluster_queue = queue->name;
  }
  const UnitStatus& status = status_of(unit);
  if (!status.admission && !status.hold) {
    summary.amounts = total_requests(spec_of(unit)).charged;
    return summary;
  }
  for (const auto& [pair, amount] :
       charge_of(unit, status.admission ? *status.admission : status.hold->admission)) {
    add_to(summary.amounts, pair.resource, amount);
    if (std::ranges::count(summary.flavors, pair.flavor) == 0) {
      summary.flavors.push_back(pair.flavor);
    }
  }
  return summary;
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string worded(const Text& resource, Amount amount) {
  return fmt::format("{} {}", format_amount(resource, amount), resource);
}

std::string_view hint_at_more(const Effort& effort) {
  return effort.work_max < thorough_effort.work_max ? "; a thorough one goes further" : "";
}

Key key_of(const QuotaNode& node) {
  return {node.is_queue ? Kind::ClusterQueue : Kind::Cohort, {}, node.name};
}

}  // namespace sluice::explain
