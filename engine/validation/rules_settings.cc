#include "engine/validation/rules.h"

namespace sluice::validation {
namespace {

void inspect_share_strategies(const Inspector& at, const List<ShareStrategy>& strategies) {
  const List<ShareStrategy> both{ShareStrategy::LessThanOrEqualToFinalShare,
                                 ShareStrategy::LessThanInitialShare};
  at.require(strategies.size() <= 1 || strategies == both,
             "must be LessThanOrEqualToFinalShare, LessThanInitialShare, or both in that order");
}

void inspect_usage_settings(const Inspector& at, const AdmissionFairSharingSettings& settings) {
  at["usageHalfLifeTime"].duration(settings.usage_half_life_time);
  at["usageSamplingInterval"].positive_duration(settings.usage_sampling_interval);
  at["resourceWeights"].each_entry(settings.resource_weights, syntax::qualified_name,
                                   [](const Inspector& entry, const ResourceQuantity& weight) {
                                     entry.quantity(weight.quantity);
                                   });
}

void inspect_pods_ready_settings(const Inspector& at, const PodsReadySettings& settings) {
  at["timeout"].positive_duration(settings.timeout);
  at["recoveryTimeout"].duration(settings.recovery_timeout);
  const Inspector strategy = at["requeuingStrategy"];
  strategy["backoffLimitCount"].at_least(settings.requeuing_strategy.backoff_limit_count, 0);
  strategy["backoffBaseSeconds"].at_least(settings.requeuing_strategy.backoff_base_seconds, 0);
  strategy["backoffMaxSeconds"].at_least(settings.requeuing_strategy.backoff_max_seconds, 0);
}

void inspect_transformation(const Inspector& at, const Transformation& rule) {
  at["input"].shaped(rule.input, syntax::qualified_name);
  at["multiplyBy"].shaped_if_set(rule.multiply_by, syntax::qualified_name);
  at["outputs"].each_entry(rule.outputs, syntax::qualified_name,
                           [](const Inspector& entry, const ResourceQuantity& output) {
                             entry.signed_quantity(output.quantity);
                             entry.require(output.name != "pods",
                                           "cannot be an output: pods are counted");
                           });
}

void inspect_resource_settings(const Inspector& at, const ResourceSettings& settings) {
  at["excludeResourcePrefixes"].each(
      settings.exclude_resource_prefixes,
      [](const Inspector& item, const Text& prefix) { item.required_text(prefix); });
  at["transformations"].distinct(settings.transformations, "input", &Transformation::input);
  at["transformations"].each(settings.transformations, inspect_transformation);
}

}  // namespace

void inspect_spec(const Inspector& at, const Settings& settings) {
  if (settings.fair_sharing) {
    inspect_share_strategies(at["fairSharing"]["preemptionStrategies"],
                             settings.fair_sharing->preemption_strategies);
  }
  if (settings.admission_fair_sharing) {
    inspect_usage_settings(at["admissionFairSharing"], *settings.admission_fair_sharing);
  }
  if (settings.wait_for_pods_ready) {
    inspect_pods_ready_settings(at["waitForPodsReady"], *settings.wait_for_pods_ready);
  }
  inspect_resource_settings(at["resources"], settings.resources);
  at["keepFinished"].duration(settings.keep_finished);
}

}  // namespace sluice::validation
