#include "tools/bench/harness/workload.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>

#include "tools/bench/harness/scenario.h"
#include "tools/bench/harness/typical.h"

namespace sluice::bench {

Box<Definition> definition_of(Key key, Spec spec) {
  Box<Definition> definition;
  definition.edit().key = std::move(key);
  definition.edit().spec = std::move(spec);
  return definition;
}

ResourceDecimal whole(std::string_view resource, std::size_t amount) {
  return {resource, {static_cast<Int128>(amount) * Decimal::nanos_per_unit}};
}

Operation flavor_creation(const Text& name) {
  return creation(definition_of({Kind::ResourceFlavor, {}, name}, FlavorSpec{}));
}

Operation cluster_queue_creation(const Text& name, const List<ResourceQuota>& quotas,
                                 ClusterQueueSpec spec, const List<Text>& flavors) {
  ResourceGroup& group = spec.resource_groups.push_back({});
  for (const Text& flavor : flavors) group.flavors.push_back({flavor, quotas});
  for (const ResourceQuota& quota : quotas) group.covered_resources.push_back(quota.name);
  spec.namespace_selector = LabelSelector{};
  return creation(definition_of({Kind::ClusterQueue, {}, name}, std::move(spec)));
}

Operation local_queue_creation(const Text& name, const Text& cluster_queue, const Text& ns) {
  return creation(definition_of({Kind::LocalQueue, ns, name}, LocalQueueSpec{cluster_queue}));
}

Result<> create_queue(client::Client& client, const Decimals& quota,
                      PreemptionPolicy within_queue) {
  List<ResourceQuota> quotas;
  for (const auto& [resource, value] : quota) {
    quotas.push_back({resource, {format_decimal(resource, value)}});
  }
  SLUICE_TRY(client.transact({{
      flavor_creation(),
      cluster_queue_creation(queue_name, quotas,
                             {.preemption = {.within_cluster_queue = within_queue}}),
      local_queue_creation(queue_name, queue_name),
  }}));
  return {};
}

Result<> expect_queue(client::Client& client, std::size_t pending, std::size_t admitted,
                      const Text& name) {
  const auto queue = client.get({Kind::ClusterQueue, {}, name});
  SLUICE_TRY(queue);
  const auto& status = (*queue)->status_as<QueueStatus>();
  SLUICE_TRY(expect_count("units wait", status.pending_workloads, pending));
  return expect_count("units hold quota", status.admitted_workloads, admitted);
}

Text numbered_queue(std::size_t index) { return std::to_string(index).insert(0, 1, 'q'); }

Key unit_key(std::size_t index) {
  return {Kind::Unit, default_namespace, std::to_string(index).insert(0, 1, 'u')};
}

std::size_t unit_index(const Key& key) {
  const std::string_view name = key.name;
  std::size_t index = 0;
  std::from_chars(name.data() + 1, name.data() + name.size(), index);
  return index;
}

Box<Definition> small_unit(std::size_t index, Decimals requests, std::int32_t priority) {
  UnitSpec spec{.queue_name = queue_name, .priority = priority};
  spec.pod_sets.push_back({}).pod.requests = std::move(requests);
  return definition_of(unit_key(index), std::move(spec));
}

Box<Definition> typical_unit(std::size_t index) {
  static const List<PodSet> pod_sets{{.pod = {.json = typical_template}}};
  return definition_of(unit_key(index), UnitSpec{.pod_sets = pod_sets,
                                                 .queue_name = queue_name,
                                                 .priority = typical_priority(index),
                                                 .payload = typical_payload(index)});
}

Box<Definition> large_template_unit(std::size_t index) {
  return definition_of(
      unit_key(index),
      UnitSpec{.pod_sets = {{.pod = {.json = large_template(index)}}}, .queue_name = queue_name});
}

UnitSpec& spec_of(Box<Definition>& unit) { return std::get<UnitSpec>(unit.edit().spec); }

Operation creation(Box<Definition> definition) {
  Key key = definition->key;
  return {std::move(key), op::Create{std::move(definition)}};
}

api::Transact transaction_of(Operation operation) {
  api::Transact request;
  request.transaction.operations.push_back(std::move(operation));
  return request;
}

Result<> load_units(client::Client& client, std::size_t count,
                    const std::function<Box<Definition>(std::size_t)>& make) {
  return load_batches(client, count, [&](std::size_t index, Transaction& batch) {
    batch.operations.push_back(creation(make(index)));
  });
}

Result<> load_batches(client::Client& client, std::size_t count,
                      const std::function<void(std::size_t, Transaction&)>& add) {
  constexpr std::size_t batch_size = 200;
  constexpr std::size_t batches_open_max = 16;
  FirstError calls;
  for (std::size_t next = 0, sent = 0; next < count || calls.replies < sent;) {
    if (!calls.result) next = count;
    if (next < count && sent - calls.replies < batches_open_max) {
      api::Transact batch;
      for (const std::size_t end = std::min(count, next + batch_size); next < end; ++next) {
        add(next, batch.transaction);
      }
      client.send(std::move(batch), calls.on_reply());
      ++sent;
    } else if (calls.replies < sent) {
      client.poll();
    }
  }
  return calls.result;
}

}  // namespace sluice::bench
