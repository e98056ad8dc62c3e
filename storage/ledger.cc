#include "storage/ledger.h"

#include <algorithm>

#include "engine/books/unit_state.h"
#include "storage/bytes.h"
#include "storage/commit.h"

namespace sluice::storage {
namespace {

Timestamp hour_of(Timestamp time) { return std::chrono::floor<std::chrono::hours>(time); }

LedgerKey ledger_key_of(const Object& unit, Timestamp hour) {
  return {hour, unit.key().ns, spec_of(unit).queue_name};
}

// Totals are sums of differences, so each version must be counted as the release that wrote it did.
bool is_counted(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  return is_reserved(unit) && (status.counts_until_release || spec_of(unit).active || status.claim);
}

void add_charge(LedgerRow& row, const Object& unit, Sum sign, Duration hour_left) {
  for (const PairAmount& charged : charge_of(unit, *status_of(unit).admission)) {
    const Sum change = sign * charged.amount;
    row.add(LedgerResource{charged.pair.resource, change, change * hour_left.count()});
  }
}

// Versions share their parts, so this compares addresses. It may err only toward false.
bool is_charged_alike(const Object& before, const Object& after) {
  return before.definition.get() == after.definition.get() &&
         status_of(before).admission.get() == status_of(after).admission.get() &&
         status_of(before).reclaimable_pods == status_of(after).reclaimable_pods;
}

Timestamp waiting_since(const Object& unit) {
  const UnitStatus& status = status_of(unit);
  const bool was_put_back =
      !status.evictions.empty() || status.accumulated_past_execution_time_seconds;
  const Condition* stopped =
      was_put_back ? find_condition(status.conditions, condition::admitted) : nullptr;
  return stopped != nullptr ? stopped->last_transition_time : unit.metadata().creation_time;
}

std::uint64_t stirred(std::uint64_t seed, std::uint64_t value) {
  return digest_of(Revision{seed + value + 1});
}

std::uint64_t stirred(std::uint64_t seed, std::string_view text) {
  constexpr std::uint64_t fnv_prime = 0x100000001b3;
  for (const unsigned char byte : text) seed = (seed ^ byte) * fnv_prime;
  return stirred(seed, text.size());
}

std::uint64_t weighted(std::uint64_t seed, std::uint64_t field, Sum value) {
  return (stirred(seed, field) | 1) * static_cast<std::uint64_t>(value);
}

}  // namespace

void LedgerRow::add(const LedgerRow& other) {
  admissions += other.admissions;
  preemptions += other.preemptions;
  waited += other.waited;
  wait_max = std::max(wait_max, other.wait_max);
  for (const LedgerResource& resource : other.resources) add(resource);
}

void LedgerRow::add(const LedgerResource& other) {
  auto known = std::ranges::lower_bound(resources, other.name, {}, &LedgerResource::name);
  if (known == resources.end() || known->name != other.name) {
    known = resources.insert(known, {other.name});
  }
  known->change += other.change;
  known->held += other.held;
  if (known->change == 0 && known->held == 0) resources.erase(known);
}

void note_change(Ledger& ledger, const Change& change, Timestamp time) {
  const Object& after = *change.object;
  if (after.kind() != Kind::Unit) return;
  const Object* before = change.previous.get();
  bool ends = before != nullptr && is_counted(*before);
  bool starts = change.type != ChangeType::Deleted && is_counted(after);
  if (!ends && !starts) return;
  if (ends && starts && is_charged_alike(*before, after)) ends = starts = false;

  const Timestamp hour = hour_of(time);
  const Duration hour_left = hour + ledger_period - time;
  if (ends) add_charge(ledger[ledger_key_of(*before, hour)], *before, -Sum{1}, hour_left);
  if (!starts && change.cause != Cause::Admitted && change.cause != Cause::Preempted) return;

  LedgerRow& row = ledger[ledger_key_of(after, hour)];
  if (starts) add_charge(row, after, 1, hour_left);
  if (change.cause == Cause::Preempted) ++row.preemptions;
  if (change.cause == Cause::Admitted) {
    const Timestamp since = waiting_since(before != nullptr ? *before : after);
    const Duration wait = std::max(time - since, Duration::zero());  // Wall time can step back.
    row.add(LedgerRow{.admissions = 1, .waited = static_cast<Sum>(wait.count()), .wait_max = wait});
  }
}

void note_charge(Ledger& ledger, const LedgerKey& queue, const LedgerResource& more,
                 Timestamp time) {
  const Timestamp hour = hour_of(time);
  ledger[{hour, queue.ns, queue.queue}].add(
      LedgerResource{more.name, more.change, more.change * (hour + ledger_period - time).count()});
}

void add_running(Ledger& ledger, const Object& object) {
  if (object.kind() != Kind::Unit || !is_counted(object)) return;
  add_charge(ledger[ledger_key_of(object, LedgerKey::running)], object, 1, {});
}

void add_running(Ledger& ledger, const LedgerKey& key, const LedgerRow& row) {
  for (const LedgerResource& resource : row.resources) {
    if (resource.change == 0) continue;
    ledger[{LedgerKey::running, key.ns, key.queue}].add(
        LedgerResource{resource.name, resource.change});
  }
}

Ledger running_difference(const Ledger& from, Ledger to) {
  for (const auto& [key, row] : from) {
    for (const LedgerResource& resource : row.resources) {
      to[key].add(LedgerResource{resource.name, -resource.change});
    }
  }
  std::erase_if(to, [](const auto& entry) { return entry.second.empty(); });
  return to;
}

std::uint64_t digest_of(const LedgerKey& key, const LedgerRow& row) {
  const std::uint64_t hour = stirred(0, key.hour.time_since_epoch().count());
  const std::uint64_t seed = stirred(stirred(hour, key.ns.view()), key.queue.view());
  std::uint64_t digest = weighted(seed, 0, row.admissions) + weighted(seed, 1, row.preemptions) +
                         weighted(seed, 2, row.waited);
  for (const LedgerResource& resource : row.resources) {
    const std::uint64_t own = stirred(seed, resource.name.view());
    digest += weighted(own, 0, resource.change) + weighted(own, 1, resource.held);
  }
  return digest;
}

void append_row(std::string& out, const LedgerRow& row) {
  append_value(out, row.admissions);
  append_value(out, row.preemptions);
  append_value(out, row.waited);
  append_value(out, row.wait_max);
  append_value(out, static_cast<std::uint32_t>(row.resources.size()));
  for (const LedgerResource& resource : row.resources) {
    append_text(out, resource.name);
    append_value(out, resource.change);
    append_value(out, resource.held);
  }
}

LedgerRow read_row(ByteReader& reader) {
  LedgerRow row{reader.value<std::uint64_t>(), reader.value<std::uint64_t>(), reader.value<Sum>(),
                reader.value<Duration>()};
  for (auto left = reader.value<std::uint32_t>(); left > 0 && reader.ok(); --left) {
    row.add(LedgerResource{reader.text(), reader.value<Sum>(), reader.value<Sum>()});
  }
  return row;
}

}  // namespace sluice::storage
