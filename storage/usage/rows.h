#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/model/error.h"
#include "engine/model/text.h"
#include "engine/model/time.h"

// Usage totals are stored as a row for each hour and local queue. A row records only what changed
// in its hour, so the rows of any commits add up, and a unit that keeps running needs no write.
namespace sluice::storage {

class ByteReader;

// A signed number whose arithmetic wraps, so that no input can overflow it.
__extension__ using WrappingSum = unsigned __int128;

inline constexpr Duration usage_period = std::chrono::hours(1);

struct UsageKey {
  // In place of an hour, this marks a queue's running row. That holds what the queue is charged
  // now, which is the sum of the `change` of all its hours.
  static constexpr Timestamp running = Timestamp::max();

  Timestamp hour;
  Text ns;
  Text queue;
  Text owner;  // Empty for a unit without one, and for one that release 0.1 reserved.

  auto operator<=>(const UsageKey&) const = default;
};

// How the charge for one resource has moved within an hour.
struct ResourceCharge {
  Text name;
  WrappingSum change = 0;  // The net change of the amount that is charged.
  WrappingSum held = 0;    // Each change, times the microseconds from it to the end of the hour.

  bool operator==(const ResourceCharge&) const = default;
};

struct UsageRow {
  std::uint64_t admissions = 0;
  std::uint64_t preemptions = 0;
  WrappingSum waited = 0;  // Microseconds.
  Duration wait_max{};
  std::vector<ResourceCharge> resources;  // Sorted by name, without those that are all zeros.

  void add(const UsageRow& other);
  void add(const ResourceCharge& other);
  bool empty() const { return *this == UsageRow{}; }
  bool operator==(const UsageRow&) const = default;
};

using UsageRows = std::map<UsageKey, UsageRow>;
using UsageVisit = std::function<Result<>(const UsageKey&, const UsageRow&)>;

// Adds the changes of an hourly row to its queue's running row.
void add_running(UsageRows& usage, const UsageKey& key, const UsageRow& row);
// `to` minus `from`, without empty rows. Both must have only running rows.
UsageRows running_difference(const UsageRows& from, UsageRows to);

// Digests are linear: the digest of a sum of rows is the sum of their digests.
std::uint64_t digest_of(const UsageKey& key, const UsageRow& row);
std::uint64_t digest_of(const UsageRows& usage);

// The bytes that docs/storage.md describes. Bad bytes leave the reader not ok().
void append_usage_key(std::string& out, const UsageKey& key);
void append_usage_row(std::string& out, const UsageRow& row);
UsageKey read_usage_key(ByteReader& reader);
UsageRow read_usage_row(ByteReader& reader);

}  // namespace sluice::storage
