// The books recount: no change to a unit takes usage past a limit, and every figure that a cluster
// queue has stored or shown is the sum of its units' charges. The offline check agrees.

#include <fmt/core.h>

#include "tests/simulation/checkers/checkers.h"
#include "tests/support/plain_quota.h"

namespace sluice::test {
namespace {

Breach recount(const Object& queue, const Contents& contents, Revision at) {
  for (const FlavorUsage& flavor : queue.status_as<QueueStatus>().flavors_reservation) {
    for (const ResourceUsage& resource : flavor.resources) {
      const Amount sum = PlainQuota(contents, flavor.name, resource.name).usage(queue.key());
      if (sum == resource.total) continue;
      return fmt::format("at revision {}, {} counts {} of {} in {}, and its units add up to {}",
                         number(at), to_string(queue.key()), resource.total, resource.name,
                         flavor.name, sum);
    }
  }
  return {};
}

// The cluster queues in lists of the newest state, which show the books as they stand.
std::multimap<Revision, ObjectPtr> live_queues(const History& history) {
  std::multimap<Revision, ObjectPtr> queues;
  for (const Request& request : history.requests) {
    const auto* list = std::get_if<api::ListPage>(&request.asked);
    if (list == nullptr || list->as_of != api::AsOf{} || request.success() == nullptr) continue;
    for (const ObjectPtr& object : request.success()->objects) {
      if (object->kind() == Kind::ClusterQueue) queues.emplace(request.success()->revision, object);
    }
  }
  return queues;
}

}  // namespace

Breach check_books(const History& history, const Timeline& /*timeline*/) {
  if (!history.findings.empty()) return "the store does not verify: " + history.findings.front();
  std::multimap<Revision, ObjectPtr> queues = live_queues(history);
  Contents contents = history.origin.contents;
  for (const storage::PastTransaction& transaction : history.journal) {
    for (const Change& change : transaction.changes) {
      fold(contents, change);
      if (charges_past_a_limit(contents, change)) {
        return version_name(*change.object) + " is charged past a limit";
      }
      if (change.cause == Cause::Counters && change.key().kind == Kind::ClusterQueue) {
        queues.emplace(change.revision(), change.object);
      }
      for (auto [shown, end] = queues.equal_range(change.revision()); shown != end; ++shown) {
        if (Breach breach = recount(*shown->second, contents, change.revision())) return breach;
      }
    }
  }
  return {};
}

}  // namespace sluice::test
