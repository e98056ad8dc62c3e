#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/change.h"

// Usage by the hour and the local queue. A ledger notes only what happens, so the ledgers of any
// commits add up, and a unit that just goes on running needs no write.
namespace sluice::storage {

class ByteReader;

// A signed number whose arithmetic wraps, so that no input can overflow it.
__extension__ using Sum = unsigned __int128;

inline constexpr Duration ledger_period = std::chrono::hours(1);

struct LedgerKey {
  // Stands in place of an hour for what is charged now: the sum of every hour's `change`.
  static constexpr Timestamp running = Timestamp::max();

  Timestamp hour;
  Text ns;
  Text queue;

  auto operator<=>(const LedgerKey&) const = default;
};

struct LedgerResource {
  Text name;
  Sum change = 0;  // Of the amount that is charged.
  Sum held = 0;    // Each such change, times the microseconds from it to the end of the hour.

  bool operator==(const LedgerResource&) const = default;
};

struct LedgerRow {
  std::uint64_t admissions = 0;
  std::uint64_t preemptions = 0;
  Sum waited = 0;  // Microseconds.
  Duration wait_max{};
  std::vector<LedgerResource> resources;  // By name. None is all zeros.

  void add(const LedgerRow& other);
  void add(const LedgerResource& other);
  bool empty() const { return *this == LedgerRow{}; }
  bool operator==(const LedgerRow&) const = default;
};

using Ledger = std::map<LedgerKey, LedgerRow>;

// Adds what the change means for usage. It needs the previous version.
void note_change(Ledger& ledger, const Change& change, Timestamp time);
// From `time` on, the queue is charged that much more.
void note_charge(Ledger& ledger, const LedgerKey& queue, const LedgerResource& more,
                 Timestamp time);

// These two keep only running rows: of what an object is charged, and of what an hour has changed.
void add_running(Ledger& ledger, const Object& object);
void add_running(Ledger& ledger, const LedgerKey& key, const LedgerRow& row);
// The rows that take `from` to `to`, without empty ones. Both must have only running rows.
Ledger running_difference(const Ledger& from, Ledger to);

// One row's share of a ledger's digest. The digest of a sum of rows is the sum of their digests.
std::uint64_t digest_of(const LedgerKey& key, const LedgerRow& row);

// As docs/storage.md describes them. A reader that meets bad bytes turns to not ok().
void append_row(std::string& out, const LedgerRow& row);
LedgerRow read_row(ByteReader& reader);

}  // namespace sluice::storage
