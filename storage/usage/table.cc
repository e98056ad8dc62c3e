#include "storage/usage/table.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "storage/db/bytes.h"
#include "storage/usage/key_text.h"

namespace sluice::storage {
namespace {

constexpr std::string_view usage_prefix = "\x80usage";

// Flipped, so that times sort as numbers do even before 1970.
constexpr std::uint64_t sign_bit = 1ULL << 63;

std::string usage_row_key(const UsageKey& key) {
  std::string bytes(usage_prefix);
  append_big_endian(bytes,
                    static_cast<std::uint64_t>(key.hour.time_since_epoch().count()) ^ sign_bit);
  return bytes.append(key.ns.view()).append(1, '\0').append(queue_and_owner(key));
}

Result<std::pair<UsageKey, UsageRow>> usage_row_here(const Cursor& table) {
  ByteReader key(table.key().substr(usage_prefix.size()));
  const Timestamp hour{Duration(static_cast<std::int64_t>(key.big_endian() ^ sign_bit))};
  std::string_view names = key.rest();
  const std::string_view ns = take_until(names, '\0');
  ByteReader value(table.value());
  UsageRow row = read_usage_row(value);
  if (!key.ok() || !value.ok()) return fail(Code::Damaged, "a row of usage totals cannot be read");
  return std::pair(split_usage_key(hour, ns, names), std::move(row));
}

UsageRows with_running(const UsageRows& hours) {
  UsageRows all = hours;
  for (const auto& [key, row] : hours) add_running(all, key, row);
  return all;
}

// Is given all rows of a table, and compares them with the digest in its position.
class UsageTableCheck {
 public:
  void add(const UsageKey& key, const UsageRow& row) {
    if (key.hour == UsageKey::running) {
      running_[key] = row;
    } else {
      digest_ += digest_of(key, row);
      add_running(changed_, key, row);
    }
  }

  Result<> compare(const JournalPosition& position) const {
    if (digest_ == position.usage_digest && running_difference(running_, changed_).empty()) {
      return {};
    }
    return fail(Code::Damaged,
                fmt::format("the usage totals at revision {} are not those that the journal "
                            "recorded",
                            number(position.revision)));
  }

 private:
  std::uint64_t digest_ = 0;
  UsageRows running_;
  UsageRows changed_;
};

}  // namespace

Result<> write_usage(Database& database, Database::Batch& batch, Table table,
                     const UsageRows& more) {
  if (more.empty()) return {};
  auto cursors = database.cursors();
  SLUICE_TRY(cursors);
  Cursor& rows = table == Table::Base ? cursors->base : cursors->current;
  for (auto& [key, row] : with_running(more)) {
    if (row.empty()) continue;
    const std::string bytes = usage_row_key(key);
    SLUICE_TRY(rows.seek(bytes));
    if (rows.valid() && rows.key() == bytes) {
      const auto stored = usage_row_here(rows);
      SLUICE_TRY(stored);
      row.add(stored->second);
    }
    if (row.empty()) {
      batch.erase(table, bytes);
      continue;
    }
    std::string value;
    append_usage_row(value, row);
    batch.put(table, bytes, value);
  }
  return {};
}

Result<> scan_usage_table(Cursor& table, const UsageRows& later, Timestamp from,
                          const UsageVisit& visit) {
  const auto visit_if_any = [&](const UsageKey& key, const UsageRow& row) {
    return row.empty() ? Result<>() : visit(key, row);
  };
  const UsageRows overlay = with_running(later);
  auto pending = overlay.lower_bound({from});
  const bool whole = from == Timestamp::min();
  UsageTableCheck check;

  SLUICE_TRY(table.seek(usage_row_key({from})));
  while (table.valid() && table.key().starts_with(usage_prefix)) {
    auto stored = usage_row_here(table);
    SLUICE_TRY(stored);
    auto& [key, row] = *stored;
    if (whole) check.add(key, row);
    for (; pending != overlay.end() && pending->first < key; ++pending) {
      SLUICE_TRY(visit_if_any(pending->first, pending->second));
    }
    if (pending != overlay.end() && pending->first == key) row.add((pending++)->second);
    SLUICE_TRY(visit_if_any(key, row));
    SLUICE_TRY(table.next());
  }
  for (; pending != overlay.end(); ++pending)
    SLUICE_TRY(visit_if_any(pending->first, pending->second));
  if (!whole) return {};
  const Result<JournalPosition> position = read_position(table);
  if (!position && position.error().code != Code::Damaged) return tl::unexpected(position.error());
  // Repair may have a table with nothing at all.
  return check.compare(position.value_or(JournalPosition{}));
}

Result<> scan_hourly_usage(Cursor& table, const UsageRows& later, const UsageVisit& visit) {
  return scan_usage_table(
      table, later, Timestamp::min(), [&](const UsageKey& key, const UsageRow& row) {
        return !visit || key.hour == UsageKey::running ? Result<>() : visit(key, row);
      });
}

}  // namespace sluice::storage
