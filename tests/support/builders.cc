#include "tests/support/builders.h"

#include <algorithm>
#include <string>

namespace sluice::test {
namespace {

std::optional<Quantity> limit_quantity(std::optional<int> limit) {
  return limit ? std::optional(Quantity{std::to_string(*limit)}) : std::nullopt;
}

bool covers(const ResourceGroup& group, std::string_view resource) {
  return std::ranges::any_of(group.covered_resources,
                             [&](const Text& covered) { return covered == resource; });
}

}  // namespace

Key unit_key(std::string_view name, std::string_view ns) { return {Kind::Unit, ns, name}; }
Key local_queue_key(std::string_view name, std::string_view ns) {
  return {Kind::LocalQueue, ns, name};
}
Key key_of(Kind kind, std::string_view name) { return {kind, {}, name}; }

UnitBuilder::UnitBuilder(std::string_view name) : Builder(unit_key(name)) {
  in("q").pod_set("main");
}

PodSet& UnitBuilder::last() { return spec().pod_sets.edit().back(); }

UnitBuilder& UnitBuilder::in(std::string_view local_queue) {
  spec().queue_name = local_queue;
  return *this;
}

UnitBuilder& UnitBuilder::priority(std::int32_t value) {
  spec().priority = value;
  return *this;
}

UnitBuilder& UnitBuilder::priority_class(std::string_view name) {
  spec().priority_class_ref = PriorityClassRef{.name = name};
  return *this;
}

UnitBuilder& UnitBuilder::claimable(ClaimPolicy policy) {
  spec().claim_policy = policy;
  return *this;
}

UnitBuilder& UnitBuilder::pod_set(std::string_view name) {
  spec().pod_sets.push_back({.name = name});
  return *this;
}

UnitBuilder& UnitBuilder::request(std::string_view resource, std::string_view quantity) {
  add_to(last().pod.requests, resource, Quantity{quantity}.value());
  return *this;
}

UnitBuilder& UnitBuilder::cpu(int cores) { return request("cpu", std::to_string(cores)); }

UnitBuilder& UnitBuilder::pods(std::int32_t count, std::optional<std::int32_t> min_count) {
  last().count = count;
  last().min_count = min_count;
  return *this;
}

UnitBuilder& UnitBuilder::spot() {
  last().spot = true;
  return *this;
}

UnitBuilder& UnitBuilder::placement(Placement where) {
  last().pod.placement = std::move(where);
  return *this;
}

void add_quota(List<ResourceGroup>& groups, std::string_view flavor, std::string_view resource,
               std::string_view nominal, Limits limits) {
  const auto editable = groups.edit();
  const auto related = std::ranges::find_if(editable, [&](const ResourceGroup& group) {
    return covers(group, resource) || find_named(group.flavors, flavor) != nullptr;
  });
  ResourceGroup& group = related == editable.end() ? groups.push_back({}) : *related;
  if (!covers(group, resource)) group.covered_resources.push_back(resource);
  const FlavorQuotas* known = find_named(group.flavors, flavor);
  FlavorQuotas quotas = known != nullptr ? *known : FlavorQuotas{.name = flavor};
  put_named(quotas.resources, {resource, Quantity{nominal}, limit_quantity(limits.borrowing),
                               limit_quantity(limits.lending)});
  put_named(group.flavors, quotas);
}

QueueBuilder::QueueBuilder(std::string_view name) : Builder(key_of(Kind::ClusterQueue, name)) {
  spec().namespace_selector = LabelSelector{};
}

QueueBuilder& QueueBuilder::quota(std::string_view flavor, std::string_view resource,
                                  std::string_view nominal, Limits limits) {
  add_quota(spec().resource_groups, flavor, resource, nominal, limits);
  return *this;
}

QueueBuilder& QueueBuilder::cpu(int cores, Limits limits) {
  return quota("f", "cpu", std::to_string(cores), limits);
}

QueueBuilder& QueueBuilder::cohort(std::string_view name) {
  spec().cohort_name = name;
  return *this;
}

QueueBuilder& QueueBuilder::strict() {
  spec().queueing_strategy = QueueingStrategy::StrictFIFO;
  return *this;
}

QueueBuilder& QueueBuilder::preempts(PreemptionPolicy policy) {
  spec().preemption.within_cluster_queue = policy;
  return *this;
}

QueueBuilder& QueueBuilder::reclaims(PreemptionPolicy policy) {
  spec().preemption.reclaim_within_cohort = policy;
  return *this;
}

QueueBuilder& QueueBuilder::weight(std::string_view value) {
  spec().fair_sharing = FairSharing{Quantity{value}};
  return *this;
}

QueueBuilder& QueueBuilder::check(std::string_view name, List<Text> on_flavors) {
  spec().admission_checks_strategy.edit().admission_checks.push_back({name, std::move(on_flavors)});
  return *this;
}

CohortBuilder::CohortBuilder(std::string_view name) : Builder(key_of(Kind::Cohort, name)) {}

CohortBuilder& CohortBuilder::parent(std::string_view name) {
  spec().parent_name = name;
  return *this;
}

CohortBuilder& CohortBuilder::cpu(int cores, Limits limits) {
  add_quota(spec().resource_groups, "f", "cpu", std::to_string(cores), limits);
  return *this;
}

PlainBuilder<LocalQueueSpec> local_queue(std::string_view name, std::string_view cluster_queue) {
  return PlainBuilder<LocalQueueSpec>(local_queue_key(name)).with([&](LocalQueueSpec& spec) {
    spec.cluster_queue = cluster_queue;
  });
}

PlainBuilder<FlavorSpec> flavor(std::string_view name) {
  return PlainBuilder<FlavorSpec>(key_of(Kind::ResourceFlavor, name));
}

PlainBuilder<CheckSpec> admission_check(std::string_view name) {
  return PlainBuilder<CheckSpec>(key_of(Kind::AdmissionCheck, name)).with([](CheckSpec& spec) {
    spec.controller_name = "example.com/gate";
  });
}

PlainBuilder<NamespaceSpec> name_space(std::string_view name) {
  return PlainBuilder<NamespaceSpec>(key_of(Kind::Namespace, name));
}

PlainBuilder<PriorityClassSpec> priority_class(std::string_view name, std::int32_t value) {
  return PlainBuilder<PriorityClassSpec>(key_of(Kind::WorkloadPriorityClass, name))
      .with([&](PriorityClassSpec& spec) { spec.value = value; });
}

Box<Definition> settings(const Settings& values) {
  Object object = make_object(key_of(Kind::Settings, settings_name));
  object.edit_spec<Box<Settings>>() = values;
  return object.definition;
}

Operation create(const Box<Definition>& definition) {
  return {definition->key, op::Create{.definition = definition, .create_namespace = true}};
}

Operation upsert(const Box<Definition>& definition) {
  return {definition->key, op::Apply{.definition = definition, .create_namespace = true}};
}

Transaction working_queue(const QueueBuilder& queue) {
  const Text& name = queue.object().key().name;
  return {{upsert(flavor("f")), upsert(queue), upsert(local_queue(name, name))}};
}

}  // namespace sluice::test
