#include "storage/table_check.h"

#include <fmt/core.h>

#include <unordered_map>

#include "storage/ledger_table.h"
#include "storage/snapshot_parts.h"

namespace sluice::storage {
namespace {

constexpr std::size_t findings_max = 1000;

// Stands for an ObjectRecords.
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
  TableCheck(Snapshot::Parts& parts, Findings& findings, const Progress& progress)
      : parts_(parts), findings_(findings), progress_(progress) {}

  Result<> run() {
    SLUICE_TRY(read_base());
    SLUICE_TRY(replay_journal());
    SLUICE_TRY(compare_current());
    return name_the_missing();
  }

 private:
  Result<> read_base() {
    Tally tally(progress_, "objects checked at the floor");
    SLUICE_TRY(ObjectCursor(parts_.base).for_each([&](const ObjectCursor& object) {
      expected_[creation_of_id(object.id())] = fingerprint_of(object.records());
      digest_ += digest_of(object.records().revision);
      return tally.add();
    }));
    check_digest(parts_.floor);
    return {};
  }

  Result<> replay_journal() {
    Tally tally(progress_, "changes checked");
    for (JournalPosition reached = parts_.floor; reached.revision < parts_.head.revision;) {
      const auto entry = parts_.journal.entry_after(reached);
      SLUICE_TRY(entry);
      SLUICE_TRY(unpack_transactions(entry->bytes));
      const auto records = Records::unpack(entry->bytes);
      SLUICE_TRY(records);
      for (std::size_t index = 0; index < records->size(); ++index) {
        SLUICE_TRY(replay(Revision{number(entry->header.first) + index}, (*records)[index]));
        SLUICE_TRY(tally.add());
      }
      SLUICE_TRY(check_ledger(*entry, reached));
      reached = entry->header.end;
      check_digest(reached);
    }
    return {};
  }

  Result<> check_ledger(const Entry& entry, const JournalPosition& before) {
    Ledger ledger;
    SLUICE_TRY(unpack_ledger(entry.bytes, ledger));
    std::uint64_t digest = before.usage_digest;
    for (const auto& [key, row] : ledger) digest += digest_of(key, row);
    if (digest != entry.header.end.usage_digest) {
      findings_.add(
          fmt::format("the usage totals of revision {} do not go on from the earlier ones",
                      number(entry.header.end.revision)));
    }
    return {};
  }

  Result<> replay(Revision revision, std::string_view bytes) {
    const auto record = codec::peek_record(bytes);
    SLUICE_TRY(record);
    Fingerprint& object = expected_[record->created_at];
    if (record->revision != revision || record->previous != object.revision) {
      findings_.add(fmt::format(
          "the journal's revision {} of {} claims to be {} after {}, but comes after {}",
          number(revision), to_string(record->key()), number(record->revision),
          number(record->previous), number(object.revision)));
    }
    digest_ -= digest_of(object.revision);
    if (record->type == ChangeType::Deleted) {
      expected_.erase(record->created_at);
      return {};
    }
    digest_ += digest_of(revision);
    object = record->has_definition ? Fingerprint{revision, hash_of(bytes), hash_of({})}
                                    : Fingerprint{revision, object.whole, hash_of(bytes)};
    return {};
  }

  void check_digest(const JournalPosition& position) {
    if (std::exchange(digest_, position.digest) == position.digest) return;
    findings_.add(fmt::format("the objects at revision {} are not those that the journal recorded",
                              number(position.revision)));
  }

  Result<> compare_current() {
    Tally tally(progress_, "objects compared");
    SLUICE_TRY(parts_.tail.extend(parts_.journal, parts_.head.revision));
    return ObjectCursor(parts_.current, &parts_.tail).for_each([&](const ObjectCursor& object) {
      compare(object.id(), object.records());
      return tally.add();
    });
  }

  void compare(std::string_view id, const ObjectRecords& found) {
    const auto expected = expected_.extract(creation_of_id(id));
    // Beside a server, a fold that is under way can be ahead of the mark.
    if (found.revision > parts_.head.revision && parts_.journal.entry(found.revision)) return;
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
    SLUICE_TRY(ObjectCursor(parts_.base).for_each([&](const ObjectCursor& object) {
      if (const auto found = expected_.extract(creation_of_id(object.id()))) {
        missing[key_of_id(object.id())] = found.mapped().revision;
      }
      return Result<>();
    }));
    for (const auto& [created_at, object] : expected_) {
      const auto record = parts_.journal.record(object.revision).and_then(codec::peek_record);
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

  Snapshot::Parts& parts_;
  Findings& findings_;
  const Progress& progress_;
  std::unordered_map<Revision, Fingerprint> expected_;  // By creation.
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

Result<> check_tables(Snapshot& snapshot, Findings& findings, const Progress& progress) {
  SLUICE_TRY(findings.note(snapshot.parts().database->verify_checksums()));
  for (Cursor* table : {&snapshot.parts().base, &snapshot.parts().current}) {
    SLUICE_TRY(findings.note(
        scan_ledger(*table, {}, Timestamp::min(), [](auto&, auto&) { return Result<>(); })));
  }
  return findings.note(TableCheck(snapshot.parts(), findings, progress).run());
}

}  // namespace sluice::storage
