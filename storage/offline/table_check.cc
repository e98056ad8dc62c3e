#include "storage/offline/table_check.h"

#include <absl/container/btree_map.h>
#include <fmt/core.h>

#include "storage/offline/live_check.h"
#include "storage/snapshot_tables.h"
#include "storage/usage/table.h"

namespace sluice::storage {
namespace {

constexpr std::size_t findings_max = 1000;
// A store that needs more memory is gone through several times, each for a part of its objects.
constexpr std::size_t check_bytes_per_object = 60;

// Hashes of an object's records, so that many objects fit in memory.
struct Fingerprint {
  Revision revision{};
  std::size_t whole = 0;
  std::size_t status = 0;

  bool operator==(const Fingerprint&) const = default;
};

std::size_t hash_of(std::string_view record) { return std::hash<std::string_view>()(record); }

Fingerprint fingerprint_of(const ObjectRecords& records) {
  return {records.revision, hash_of(records.whole), hash_of(records.status)};
}

// Folds the journal a second way, which shares no code with Fold.
class TableCheck {
 public:
  TableCheck(SnapshotTables& tables, Findings& findings, const Progress& progress,
             std::uint64_t pass, std::uint64_t passes)
      : tables_(tables), findings_(findings), progress_(progress), pass_(pass), passes_(passes) {}

  Result<> run() {
    SLUICE_TRY(read_base());
    SLUICE_TRY(replay_journal());
    SLUICE_TRY(compare_current());
    return name_the_missing();
  }

 private:
  bool covers(Revision created_at) const { return digest_of(created_at) % passes_ == pass_; }

  Result<> read_base() {
    ProgressCounter counter(progress_, "objects checked at the floor");
    SLUICE_TRY(ObjectCursor(tables_.base).for_each([&](const ObjectCursor& object) {
      const Revision created_at = creation_of_id(object.id());
      if (covers(created_at)) expected_[created_at] = fingerprint_of(object.records());
      digest_ += digest_of(object.records().revision);
      return counter.add();
    }));
    check_digest(tables_.floor);
    return {};
  }

  Result<> replay_journal() {
    ProgressCounter counter(progress_, "changes checked");
    for (JournalPosition reached = tables_.floor; reached.revision < tables_.head.revision;) {
      const auto entry = tables_.journal.entry_after(reached);
      SLUICE_TRY(entry);
      SLUICE_TRY(unpack_transactions(entry->bytes));
      const auto records = EntryRecords::unpack(entry->bytes);
      SLUICE_TRY(records);
      for (std::size_t index = 0; index < records->size(); ++index) {
        SLUICE_TRY(replay(Revision{number(entry->header.first) + index}, (*records)[index]));
        SLUICE_TRY(counter.add());
      }
      if (pass_ == 0) SLUICE_TRY(check_usage_digest(*entry, reached));
      reached = entry->header.end;
      check_digest(reached);
    }
    return {};
  }

  Result<> check_usage_digest(const JournalEntry& entry, const JournalPosition& before) {
    UsageRows usage;
    SLUICE_TRY(unpack_usage(entry.bytes, usage));
    if (before.usage_digest + digest_of(usage) != entry.header.end.usage_digest) {
      findings_.add(
          fmt::format("the usage totals of revision {} do not go on from the earlier ones",
                      number(entry.header.end.revision)));
    }
    return {};
  }

  Result<> replay(Revision revision, std::string_view bytes) {
    const auto record = codec::peek_record(bytes);
    SLUICE_TRY(record);
    digest_ -= digest_of(record->previous);
    if (record->type != ChangeType::Deleted) digest_ += digest_of(revision);
    if (!covers(record->created_at)) return {};
    Fingerprint& object = expected_[record->created_at];
    if (record->revision != revision || record->previous != object.revision) {
      findings_.add(fmt::format(
          "the journal's revision {} of {} claims to be {} after {}, but comes after {}",
          number(revision), to_string(record->key()), number(record->revision),
          number(record->previous), number(object.revision)));
    }
    if (record->type == ChangeType::Deleted) {
      expected_.erase(record->created_at);
      return {};
    }
    object = record->has_definition ? Fingerprint{revision, hash_of(bytes), hash_of({})}
                                    : Fingerprint{revision, object.whole, hash_of(bytes)};
    return {};
  }

  void check_digest(const JournalPosition& position) {
    if (std::exchange(digest_, position.digest) == position.digest || pass_ > 0) return;
    findings_.add(fmt::format("the objects at revision {} are not those that the journal recorded",
                              number(position.revision)));
  }

  Result<> compare_current() {
    ProgressCounter counter(progress_, "objects compared");
    SLUICE_TRY(tables_.tail.extend(tables_.journal, tables_.head.revision));
    return ObjectCursor(tables_.current, &tables_.tail).for_each([&](const ObjectCursor& object) {
      if (covers(creation_of_id(object.id()))) compare(object.id(), object.records());
      return counter.add();
    });
  }

  void compare(std::string_view id, const ObjectRecords& found) {
    const auto expected = expected_.extract(creation_of_id(id));
    // Beside a server, a fold that is under way can be ahead of the mark.
    if (found.revision > tables_.head.revision && tables_.journal.entry(found.revision)) return;
    if (expected ? expected.mapped() == fingerprint_of(found) : found.deleted()) return;
    findings_.add(fmt::format(
        "{} is {} revision {} in the table of objects, but the journal has {}",
        to_string(key_of_id(id)), found.deleted() ? "deleted at" : "at", number(found.revision),
        !expected ? "no such object"
        : expected.mapped().revision == found.revision
            ? "other bytes"
            : fmt::format("revision {}", number(expected.mapped().revision))));
  }

  Result<> name_the_missing() {
    if (expected_.empty()) return {};
    std::map<Key, Revision> missing;
    SLUICE_TRY(ObjectCursor(tables_.base).for_each([&](const ObjectCursor& object) {
      if (const auto found = expected_.extract(creation_of_id(object.id()))) {
        missing[key_of_id(object.id())] = found.mapped().revision;
      }
      return Result<>();
    }));
    for (const auto& [created_at, object] : expected_) {
      const auto record = tables_.journal.record(object.revision).and_then(codec::peek_record);
      SLUICE_TRY(record);
      missing[record->key()] = object.revision;
    }
    for (const auto& [key, revision] : missing) {
      findings_.add(
          fmt::format("{} is missing from the table of objects; the journal has revision {}",
                      to_string(key), number(revision)));
    }
    return {};
  }

  SnapshotTables& tables_;
  Findings& findings_;
  const Progress& progress_;
  std::uint64_t pass_;
  std::uint64_t passes_;
  absl::btree_map<Revision, Fingerprint> expected_;  // By creation.
  std::uint64_t digest_ = 0;
};

}  // namespace

void Findings::add(std::string finding) {
  if (lines_.size() < findings_max) {
    lines_.push_back(std::move(finding));
  } else {
    ++left_out_;
  }
}

Result<> Findings::note(Result<> checked) {
  if (checked || checked.error().code != Code::Damaged) return checked;
  // Several checks may meet the same bad block.
  const std::string& message = checked.error().message;
  if (std::ranges::find(lines_, message) == lines_.end()) add(message);
  return {};
}

std::vector<std::string> Findings::lines() const {
  std::vector<std::string> all = lines_;
  if (left_out_ > 0) all.push_back(fmt::format("and {} more", left_out_));
  return all;
}

Result<> check_tables(Snapshot& snapshot, Findings& findings, const Progress& progress,
                      std::size_t memory_bytes) {
  SLUICE_TRY(findings.note(snapshot.database().verify_checksums()));
  for (Cursor* table : {&snapshot.tables().base, &snapshot.tables().current}) {
    SLUICE_TRY(findings.note(scan_hourly_usage(*table, {})));
  }
  const std::uint64_t objects_per_pass = memory_bytes / check_bytes_per_object;
  const std::uint64_t passes = 1 + snapshot.database().row_count(Table::Current) / objects_per_pass;
  for (std::uint64_t pass = 0; pass < passes; ++pass) {
    SLUICE_TRY(
        findings.note(TableCheck(snapshot.tables(), findings, progress, pass, passes).run()));
  }
  // With an object missing, this would only repeat the finding.
  return findings.empty() ? findings.note(check_live_table(snapshot, progress)) : Result<>();
}

Result<> scan_decodable_objects(Snapshot& snapshot, Findings& findings,
                                const std::function<Result<>(const ObjectPtr&)>& visit) {
  SnapshotTables& tables = snapshot.tables();
  const auto decode = [&](const ObjectCursor& cursor) {
    const auto object = tables.object_at(cursor, snapshot.head());
    if (!object) findings.add(to_string(key_of_id(cursor.id())) + ": " + object.error().message);
    return object && *object ? visit(*object) : Result<>();
  };
  return findings.note(tables.objects(snapshot.head()).and_then([&](ObjectCursor cursor) {
    return cursor.for_each(decode);
  }));
}

}  // namespace sluice::storage
