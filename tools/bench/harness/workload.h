#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "net/client/client.h"

// The queue and the units that the scenarios share.
namespace sluice::bench {

// Of the flavor, the cluster queue, and the local queue in the default namespace.
inline constexpr std::string_view queue_name = "bench";

// Whole cores for cpu. Lists of these are sorted by resource.
ResourceDecimal whole(std::string_view resource, std::size_t amount);

Box<Definition> definition_of(Key key, Spec spec);

// These go into a transaction. A cluster queue has the same quotas in each of its flavors, and
// takes any namespace.
Operation flavor_creation(const Text& name = queue_name);
Operation cluster_queue_creation(const Text& name, const List<ResourceQuota>& quotas,
                                 ClusterQueueSpec spec, const List<Text>& flavors = {queue_name});
Operation local_queue_creation(const Text& name, const Text& cluster_queue,
                               const Text& ns = default_namespace);

Result<> create_queue(client::Client& client, const Decimals& quota,
                      PreemptionPolicy within_queue = PreemptionPolicy::Never);
// Fails unless the cluster queue's status shows that many units.
Result<> expect_queue(client::Client& client, std::size_t pending, std::size_t admitted,
                      const Text& name = queue_name);
// For scenarios with many queues: "q17".
Text numbered_queue(std::size_t index);

Key unit_key(std::size_t index);  // "u17"
std::size_t unit_index(const Key& key);

// One pod, whose template the server writes.
Box<Definition> small_unit(std::size_t index, Decimals requests, std::int32_t priority = 0);
// One pod of one core, as typical.h describes it.
Box<Definition> typical_unit(std::size_t index);
// The same with a large template of its own, and no payload.
Box<Definition> large_template_unit(std::size_t index);
UnitSpec& spec_of(Box<Definition>& unit);

Operation creation(Box<Definition> definition);
api::Transact transaction_of(Operation operation);

// Creates the units with indexes below `count`, in large transactions.
Result<> load_units(client::Client& client, std::size_t count,
                    const std::function<Box<Definition>(std::size_t)>& make);
// The same for any operations: `add` appends those of one index.
Result<> load_batches(client::Client& client, std::size_t count,
                      const std::function<void(std::size_t, Transaction&)>& add);

// Keeps the first error of many pipelined calls.
struct FirstError {
  // A callback for calls whose replies are of no other interest.
  client::Callback<api::Transact> on_reply() {
    return [this](const Result<api::Receipt>& reply) {
      ++replies;
      if (!reply) note(reply.error());
    };
  }
  void note(const Error& error) {
    if (result) result = tl::unexpected(error);
  }

  Result<> result;
  std::size_t replies = 0;
};

}  // namespace sluice::bench
