// Books::audit: a recount that shares no bookkeeping with put().

#include <fmt/core.h>

#include "engine/books/books.h"

namespace sluice {
namespace {

struct Recount {
  UnitCounts counts;
  std::int64_t queued = 0;
  std::map<Pair, Usage> usage;
  std::map<Pair, Load> committed;
};

void count_charge(const Object& unit, Recount& recount) {
  ++recount.counts.reserving;
  if (is_admitted(unit)) ++recount.counts.admitted;
  for (const PairAmount& part : charge_of(unit, *status_of(unit).admission)) {
    recount.usage[part.pair].reserved += part.amount;
    if (is_admitted(unit)) recount.usage[part.pair].admitted += part.amount;
    recount.committed[part.pair] += part.amount;
  }
}

OwnerBooks recount_owners(const ClusterQueueBook& queue) {
  OwnerBooks owners;
  owners.rules = queue.owners.rules;
  for (const auto& [order, unit] : queue.reserved)
    owners.count(*unit, *status_of(*unit).admission, 1);
  for (const auto& [at, unit] : queue.holds)
    owners.count(*unit, status_of(*unit).hold->admission, 1);
  return owners;
}

void compare_usage(const Key& queue, std::map<Pair, Usage> booked, const Recount& recount,
                   std::vector<std::string>& findings) {
  for (const auto& [pair, usage] : recount.usage) booked.try_emplace(pair);
  for (const auto& [pair, usage] : booked) {
    const Usage counted = recount.usage.contains(pair) ? recount.usage.at(pair) : Usage{};
    if (usage == counted) continue;
    findings.push_back(fmt::format(
        "{}: the books have {} of {} in flavor {}, but its units have {}", to_string(queue),
        format_amount(pair.resource, saturate(usage.reserved)), pair.resource, pair.flavor,
        format_amount(pair.resource, saturate(counted.reserved))));
  }
}

}  // namespace

std::vector<std::string> Books::audit() const {
  std::vector<std::string> findings;
  std::map<Key, Recount> recounts;
  objects_.scan({Kind::Unit, {}, {}}, [&](const ObjectPtr& unit) {
    const UnitStatus& status = status_of(*unit);
    if (is_finished(*unit)) return true;
    if (static_cast<bool>(status.admission) != shows(*unit, condition::quota_reserved)) {
      findings.push_back(to_string(unit->key()) + ": its admission and QuotaReserved disagree");
    }
    if (is_queued(*unit)) ++recounts[local_queue_of(*unit)].queued;
    if (is_reserved(*unit)) {
      count_charge(*unit, recounts[local_queue_of(*unit)]);
      count_charge(*unit, recounts[{Kind::ClusterQueue, {}, status.admission->cluster_queue}]);
    }
    if (status.hold) {
      Recount& recount = recounts[{Kind::ClusterQueue, {}, status.hold->admission.cluster_queue}];
      for (const PairAmount& part : charge_of(*unit, status.hold->admission)) {
        recount.committed[part.pair] += part.amount;
      }
    }
    return true;
  });

  const auto expect = [&](bool holds, const Key& queue, std::string_view fault) {
    if (!holds) findings.push_back(fmt::format("{}: {}", to_string(queue), fault));
  };
  for (const auto& [key, book] : forest_.local_queues()) {
    const Recount& recount = recounts[key];
    expect(book.counts == recount.counts && book.queued == recount.queued, key,
           "the books miscount its units");
    compare_usage(key, book.usage, recount, findings);
    recounts.erase(key);
  }
  for (const auto& [name, book] : forest_.cluster_queues()) {
    Recount& recount = recounts[book.key()];
    expect(book.counts == recount.counts, book.key(), "the books miscount its units");
    std::map<Pair, Usage> booked;
    for (const auto& [pair, pair_book] : book.pairs) {
      booked[pair] = pair_book.usage;
      expect(pair_book.cell == nullptr ||
                 pair_book.cell->usage(UsageKind::Committed) == recount.committed[pair],
             book.key(), "its cohort tree is out of step with its units and holds");
    }
    compare_usage(book.key(), std::move(booked), recount, findings);
    expect(book.owners == recount_owners(book), book.key(), "the books miscount its owners");
    recounts.erase(book.key());
  }
  for (const auto& device : granted_devices_) {
    expect(granted_devices_.count(device) == 1, {Kind::ResourceFlavor, {}, device.first.flavor},
           fmt::format("several units have the device {}", device.second));
  }
  for (const auto& [key, recount] : recounts) expect(false, key, "it has units but no books");
  return findings;
}

}  // namespace sluice
