// A scheduler of its own for a cluster queue with the annotation `sluice/admission: external`: the
// unit with the shortest maximum execution time goes first. sluice keeps the books, so the
// scheduler need not count quota, and a stale cache cannot make it overcommit.

#include <algorithm>
#include <limits>
#include <tuple>

#include "examples/controllers/controller.h"

namespace {

using namespace sluice;

auto rank(const ObjectPtr& unit) {
  const auto seconds = unit->spec_as<UnitSpec>().maximum_execution_time_seconds;
  return std::tuple(seconds.value_or(std::numeric_limits<int>::max()), unit->metadata().created_at);
}

Result<> reserve_shortest(client::Client& client, const client::Cache& cache, const Key&) {
  std::vector<ObjectPtr> units = cache.objects();
  std::erase_if(units, [](const ObjectPtr& unit) { return phase_of(*unit) != Phase::Pending; });
  std::ranges::sort(units, {}, rank);
  for (const ObjectPtr& unit : units) {
    // If it does not fit, the next change tries again, as does the backoff.
    SLUICE_TRY(client.perform({unit->key(), op::Reserve{}, {.revision = unit->revision}}));
    std::cout << "reserved " << unit->key().name << std::endl;
  }
  return {};
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: example_shortest_first NAMESPACE LOCAL_QUEUE\n";
    return 2;
  }
  const Key queue{Kind::LocalQueue, argv[1], argv[2]};
  return example::exit_code(
      example::run({.filter = {.kind = Kind::Unit, .ns = queue.ns, .queue = queue.name},
                    .key_for = [&](const Object&) -> const Key& { return queue; },
                    .reconcile = reserve_shortest}));
}
