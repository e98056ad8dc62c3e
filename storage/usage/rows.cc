#include "storage/usage/rows.h"

#include <algorithm>

#include "storage/db/bytes.h"
#include "storage/db/position.h"
#include "storage/usage/key_text.h"

namespace sluice::storage {
namespace {

std::uint64_t hash_mix(std::uint64_t seed, std::uint64_t value) {
  return digest_of(Revision{seed + value + 1});
}

std::uint64_t hash_mix(std::uint64_t seed, std::string_view text) {
  constexpr std::uint64_t fnv_prime = 0x100000001b3;
  for (const unsigned char byte : text) seed = (seed ^ byte) * fnv_prime;
  return hash_mix(seed, text.size());
}

std::uint64_t weighted(std::uint64_t seed, std::uint64_t field, WrappingSum value) {
  return (hash_mix(seed, field) | 1) * static_cast<std::uint64_t>(value);
}

}  // namespace

void UsageRow::add(const UsageRow& other) {
  admissions += other.admissions;
  preemptions += other.preemptions;
  waited += other.waited;
  wait_max = std::max(wait_max, other.wait_max);
  for (const ResourceCharge& resource : other.resources) add(resource);
}

void UsageRow::add(const ResourceCharge& other) {
  auto known = std::ranges::lower_bound(resources, other.name, {}, &ResourceCharge::name);
  if (known == resources.end() || known->name != other.name) {
    known = resources.insert(known, {other.name});
  }
  known->change += other.change;
  known->held += other.held;
  if (known->change == 0 && known->held == 0) resources.erase(known);
}

void add_running(UsageRows& usage, const UsageKey& key, const UsageRow& row) {
  for (const ResourceCharge& resource : row.resources) {
    if (resource.change == 0) continue;
    usage[{UsageKey::running, key.ns, key.queue, key.owner}].add(
        ResourceCharge{resource.name, resource.change});
  }
}

UsageRows running_difference(const UsageRows& from, UsageRows to) {
  for (const auto& [key, row] : from) {
    for (const ResourceCharge& resource : row.resources) {
      to[key].add(ResourceCharge{resource.name, -resource.change});
    }
  }
  std::erase_if(to, [](const auto& entry) { return entry.second.empty(); });
  return to;
}

std::uint64_t digest_of(const UsageKey& key, const UsageRow& row) {
  const std::uint64_t hour = hash_mix(0, key.hour.time_since_epoch().count());
  const std::uint64_t seed = hash_mix(hash_mix(hour, key.ns.view()), queue_and_owner(key));
  std::uint64_t digest = weighted(seed, 0, row.admissions) + weighted(seed, 1, row.preemptions) +
                         weighted(seed, 2, row.waited);
  for (const ResourceCharge& resource : row.resources) {
    const std::uint64_t own = hash_mix(seed, resource.name.view());
    digest += weighted(own, 0, resource.change) + weighted(own, 1, resource.held);
  }
  return digest;
}

std::uint64_t digest_of(const UsageRows& usage) {
  std::uint64_t digest = 0;
  for (const auto& [key, row] : usage) digest += digest_of(key, row);
  return digest;
}

void append_usage_key(std::string& out, const UsageKey& key) {
  append_value(out, key.hour);
  append_text(out, key.ns);
  append_text(out, queue_and_owner(key));
}

void append_usage_row(std::string& out, const UsageRow& row) {
  append_value(out, row.admissions);
  append_value(out, row.preemptions);
  append_value(out, row.waited);
  append_value(out, row.wait_max);
  append_value(out, static_cast<std::uint32_t>(row.resources.size()));
  for (const ResourceCharge& resource : row.resources) {
    append_text(out, resource.name);
    append_value(out, resource.change);
    append_value(out, resource.held);
  }
}

UsageKey read_usage_key(ByteReader& reader) {
  const UsageKey joined{reader.value<Timestamp>(), reader.text(), reader.text()};
  return split_usage_key(joined.hour, joined.ns, joined.queue);
}

UsageRow read_usage_row(ByteReader& reader) {
  UsageRow row{reader.value<std::uint64_t>(), reader.value<std::uint64_t>(),
               reader.value<WrappingSum>(), reader.value<Duration>()};
  for (auto left = reader.value<std::uint32_t>(); left > 0 && reader.ok(); --left) {
    row.add(
        ResourceCharge{reader.text(), reader.value<WrappingSum>(), reader.value<WrappingSum>()});
  }
  return row;
}

}  // namespace sluice::storage
