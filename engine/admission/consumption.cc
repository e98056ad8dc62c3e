#include "engine/admission/consumption.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace sluice {
namespace {

// The weight of `elapsed` against all the time before it.
double alpha(Duration elapsed, const AdmissionFairSharingSettings& settings) {
  if (settings.usage_half_life_time == Duration::zero()) return 1;
  const double half_lives = static_cast<double>(std::max(elapsed, Duration::zero()).count()) /
                            static_cast<double>(settings.usage_half_life_time.count());
  return 1 - std::exp2(-half_lives);
}

Decimal scaled(Decimal value, double factor) {
  return {static_cast<Int128>(static_cast<long double>(value.nanos) * factor)};
}

void add_scaled(Decimals& totals, const Text& resource, Load amount, double factor) {
  add_to(totals, resource, scaled(to_decimal(resource, saturate(amount)), factor));
}

}  // namespace

const Consumption* consumption_of(const LocalQueueBook& queue) {
  if (!queue.object) return nullptr;
  const Box<FairSharingStatus>& sharing = queue.object->status_as<QueueStatus>().fair_sharing;
  return sharing ? sharing->admission_fair_sharing_status.get() : nullptr;
}

double weighted_usage(const LocalQueueBook& queue, const AdmissionFairSharingSettings& settings) {
  const bool has_weight = queue.object && queue.spec().fair_sharing;
  const double weight = has_weight ? to_double(queue.spec().fair_sharing->weight.value()) : 1;
  if (weight == 0) return std::numeric_limits<double>::infinity();

  const Consumption* stored = consumption_of(queue);
  Decimals totals = stored != nullptr ? stored->consumed_resources : Decimals();
  const double penalty = alpha(settings.usage_sampling_interval, settings);
  for (const auto& [pair, usage] : queue.usage) {
    if (usage.reserved == usage.admitted) continue;
    add_scaled(totals, pair.resource, usage.reserved - usage.admitted, penalty);
  }
  double sum = 0;
  for (const ResourceDecimal& total : totals) {
    const ResourceQuantity* factor = find_named(settings.resource_weights, total.name);
    sum += to_double(total.value) * (factor != nullptr ? to_double(factor->quantity.value()) : 1);
  }
  return sum / weight;
}

Consumption sample(const LocalQueueBook& queue, const Charge& just_admitted,
                   const AdmissionFairSharingSettings& settings, Timestamp now) {
  const Consumption* stored = consumption_of(queue);
  const double recent = stored != nullptr ? alpha(now - stored->last_update, settings) : 0;
  Decimals totals;
  if (stored != nullptr) {
    for (const ResourceDecimal& old : stored->consumed_resources) {
      add_to(totals, old.name, scaled(old.value, 1 - recent));
    }
  }
  for (const auto& [pair, usage] : queue.usage) {
    const auto* own = std::ranges::find(just_admitted, pair, &PairAmount::pair);
    const Amount fresh = own != just_admitted.end() ? own->amount : 0;
    add_scaled(totals, pair.resource, std::max<Load>(0, usage.admitted - fresh), recent);
    add_scaled(totals, pair.resource, fresh, alpha(settings.usage_sampling_interval, settings));
  }
  totals.erase_if([](const ResourceDecimal& total) { return total.value == Decimal{}; });
  return {std::move(totals), now};
}

}  // namespace sluice
