#include "storage/ledger_table.h"

#include <fmt/core.h>

#include "engine/model/syntax.h"
#include "storage/bytes.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {
namespace {

constexpr std::string_view ledger_prefix = "\x80usage";

// Flipped, so that times sort as numbers do even before 1970.
constexpr std::uint64_t sign_bit = 1ULL << 63;

std::string ledger_row_key(const LedgerKey& key) {
  std::string bytes(ledger_prefix);
  append_sorted(bytes, static_cast<std::uint64_t>(key.hour.time_since_epoch().count()) ^ sign_bit);
  return bytes.append(key.ns.view()).append(1, '\0').append(key.queue.view());
}

Result<std::pair<LedgerKey, LedgerRow>> ledger_row_here(const Cursor& table) {
  ByteReader key(table.key().substr(ledger_prefix.size()));
  const Timestamp hour{Duration(static_cast<std::int64_t>(key.sorted() ^ sign_bit))};
  std::string_view names = key.rest();
  const std::string_view ns = take_until(names, '\0');
  ByteReader value(table.value());
  LedgerRow row = read_row(value);
  if (!key.ok() || !value.ok()) return fail(Code::Damaged, "a row of usage totals cannot be read");
  return std::pair(LedgerKey{hour, ns, names}, std::move(row));
}

Ledger with_running(const Ledger& hours) {
  Ledger all = hours;
  for (const auto& [key, row] : hours) add_running(all, key, row);
  return all;
}

// Finds out whether a table's rows, all of them, are those that its position records.
class LedgerCheck {
 public:
  void add(const LedgerKey& key, const LedgerRow& row) {
    if (key.hour == LedgerKey::running) {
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
  Ledger running_;
  Ledger changed_;
};

// What happened after a position, up to a revision that may lie within a commit.
Result<Ledger> ledger_between(Snapshot& snapshot, const JournalPosition& position, Revision until) {
  Ledger ledger;
  const auto whole_commits = snapshot.parts().journal.add_ledgers(position, until, ledger);
  SLUICE_TRY(whole_commits);
  for (Revision reached = whole_commits->revision; reached < until;) {
    const auto page = snapshot.changes({.kind = Kind::Unit}, reached, until);
    SLUICE_TRY(page);
    for (const PastTransaction& transaction : page->transactions) {
      for (const Change& change : transaction.changes) {
        note_change(ledger, change, transaction.time);
      }
    }
    reached = page->reached;
  }
  return ledger;
}

}  // namespace

Result<> write_ledger(Database& database, Database::Batch& batch, Table table, const Ledger& more) {
  if (more.empty()) return {};
  auto cursors = database.cursors();
  SLUICE_TRY(cursors);
  Cursor& rows = table == Table::Base ? cursors->base : cursors->current;
  for (auto& [key, row] : with_running(more)) {
    if (row.empty()) continue;
    const std::string bytes = ledger_row_key(key);
    SLUICE_TRY(rows.seek(bytes));
    if (rows.valid() && rows.key() == bytes) {
      const auto stored = ledger_row_here(rows);
      SLUICE_TRY(stored);
      row.add(stored->second);
    }
    if (row.empty()) {
      batch.erase(table, bytes);
      continue;
    }
    std::string value;
    append_row(value, row);
    batch.put(table, bytes, value);
  }
  return {};
}

Result<> scan_ledger(Cursor& table, const Ledger& later, Timestamp from, const LedgerVisit& visit) {
  const auto visit_if_any = [&](const LedgerKey& key, const LedgerRow& row) {
    return row.empty() ? Result<>() : visit(key, row);
  };
  const Ledger overlay = with_running(later);
  auto laid = overlay.lower_bound({from});
  const bool whole = from == Timestamp::min();
  LedgerCheck check;

  SLUICE_TRY(table.seek(ledger_row_key({from})));
  while (table.valid() && table.key().starts_with(ledger_prefix)) {
    auto stored = ledger_row_here(table);
    SLUICE_TRY(stored);
    auto& [key, row] = *stored;
    if (whole) check.add(key, row);
    for (; laid != overlay.end() && laid->first < key; ++laid) {
      SLUICE_TRY(visit_if_any(laid->first, laid->second));
    }
    if (laid != overlay.end() && laid->first == key) row.add((laid++)->second);
    SLUICE_TRY(visit_if_any(key, row));
    SLUICE_TRY(table.next());
  }
  for (; laid != overlay.end(); ++laid) SLUICE_TRY(visit_if_any(laid->first, laid->second));
  if (!whole) return {};
  const Result<JournalPosition> position = read_position(table);
  if (!position && position.error().code != Code::Damaged) return tl::unexpected(position.error());
  // Repair may have a table with nothing at all.
  return check.compare(position.value_or(JournalPosition{}));
}

Result<> scan_ledger(Snapshot& snapshot, Revision at, Timestamp from, const LedgerVisit& visit) {
  Snapshot::Parts& parts = snapshot.parts();
  SLUICE_TRY(parts.require_kept(at));
  const bool recent = at >= parts.folded.revision;
  const auto later = ledger_between(snapshot, recent ? parts.folded : parts.floor, at);
  SLUICE_TRY(later);
  return scan_ledger(recent ? parts.current : parts.base, *later, from, visit);
}

LedgerVisit hours_only(LedgerVisit visit) {
  return [visit = std::move(visit)](const LedgerKey& key, const LedgerRow& row) {
    return key.hour == LedgerKey::running ? Result<>() : visit(key, row);
  };
}

Result<> scan_hours(Snapshot& snapshot, Revision at, const LedgerVisit& visit) {
  return scan_ledger(snapshot, at, Timestamp::min(), hours_only(visit))
      .map_error([&](const Error& error) {
        return error.code == Code::Damaged ? snapshot.parts().directory.explained(error) : error;
      });
}

}  // namespace sluice::storage
