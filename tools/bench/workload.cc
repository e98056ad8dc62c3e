#include "tools/bench/workload.h"

#include <algorithm>
#include <charconv>
#include <random>
#include <string>
#include <utility>

#include "tools/bench/scenario.h"

namespace sluice::bench {
namespace {

constexpr std::size_t typical_bytes = 500;
constexpr std::string_view typical_template =
    R"({"metadata":{"labels":{"app":"render","team":"graphics"}},"spec":{"restartPolicy":"Never",)"
    R"("containers":[{"name":"main","image":"registry.example/graphics/render:2.14.1",)"
    R"("command":["/usr/bin/render","--from-payload"],"env":[{"name":"QUALITY","value":"high"}],)"
    R"("resources":{"requests":{"cpu":"1"}}}]}})";

Box<Definition> definition_of(Key key, Spec spec) {
  Box<Definition> definition;
  definition.edit().key = std::move(key);
  definition.edit().spec = std::move(spec);
  return definition;
}

Key cluster_queue_key() { return {Kind::ClusterQueue, {}, queue_name}; }

}  // namespace

ResourceDecimal whole(std::string_view resource, std::size_t amount) {
  return {resource, {static_cast<Int128>(amount) * Decimal::nanos_per_unit}};
}

Result<> create_queue(client::Client& client, const Decimals& quota,
                      PreemptionPolicy within_queue) {
  ResourceGroup group;
  FlavorQuotas& flavor = group.flavors.push_back({queue_name});
  for (const auto& [resource, value] : quota) {
    group.covered_resources.push_back(resource);
    flavor.resources.push_back({resource, {format_decimal(resource, value)}});
  }
  const ClusterQueueSpec queue{.resource_groups = {group},
                               .namespace_selector = LabelSelector{},
                               .preemption = {.within_cluster_queue = within_queue}};
  SLUICE_TRY(client.transact({{
      creation(definition_of({Kind::ResourceFlavor, {}, queue_name}, FlavorSpec{})),
      creation(definition_of(cluster_queue_key(), queue)),
      creation(definition_of({Kind::LocalQueue, default_namespace, queue_name},
                             LocalQueueSpec{queue_name})),
  }}));
  return {};
}

Result<> expect_queue(client::Client& client, std::size_t pending, std::size_t admitted) {
  const auto queue = client.get(cluster_queue_key());
  SLUICE_TRY(queue);
  const auto& status = (*queue)->status_as<QueueStatus>();
  SLUICE_TRY(expect_count("units wait", status.pending_workloads, pending));
  return expect_count("units hold quota", status.admitted_workloads, admitted);
}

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
  std::string payload(typical_bytes - typical_template.size(), ' ');
  std::minstd_rand random(index + 1);
  for (std::size_t at = 0, bits = 0; at < payload.size(); ++at, bits >>= 6) {
    if (at % 5 == 0) bits = random();
    payload[at] = static_cast<char>('0' + bits % 64);
  }
  return definition_of(unit_key(index), UnitSpec{.pod_sets = pod_sets,
                                                 .queue_name = queue_name,
                                                 .priority = static_cast<std::int32_t>(index % 10),
                                                 .payload = payload});
}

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
  constexpr std::size_t batch_size = 200;
  constexpr std::size_t batches_open_max = 16;
  FirstError calls;
  for (std::size_t next = 0, sent = 0; next < count || calls.replies < sent;) {
    if (!calls.result) next = count;
    if (next < count && sent - calls.replies < batches_open_max) {
      api::Transact batch;
      for (const std::size_t end = std::min(count, next + batch_size); next < end; ++next) {
        batch.transaction.operations.push_back(creation(make(next)));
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
