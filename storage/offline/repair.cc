#include "storage/offline/repair.h"

#include <fmt/core.h>

#include "storage/object_table.h"
#include "storage/offline/generations.h"
#include "storage/offline/salvage.h"
#include "storage/startup_check.h"
#include "storage/store_builder.h"
#include "storage/usage/table.h"

namespace sluice::storage {
namespace {

tl::unexpected<Error> nothing_to_salvage(std::string_view why) {
  return fail(Code::Damaged,
              fmt::format("no consistent state is left, since {}; use `sluice store restore` with "
                          "a backup",
                          why));
}

// A table of objects, and the commits that follow it without a gap.
struct Candidate {
  Cursor* table;
  JournalPosition start;
  JournalPosition end;
};

// Those that reach furthest come first; of equal ones, the one that has less to replay.
std::vector<Candidate> find_candidates(Cursors& cursors, Journal& journal) {
  std::vector<Candidate> candidates;
  for (Cursor* table : {&cursors.current, &cursors.base}) {
    // Without a table, a journal that still has its very first commit will do.
    const auto position = read_position(*table);
    const JournalPosition start = position.value_or(JournalPosition{});
    JournalPosition end = start;
    while (const auto entry = journal.entry_after(end)) end = entry->header.end;
    if (position || end != start) candidates.push_back({table, start, end});
  }
  std::ranges::stable_sort(candidates, std::greater(),
                           [](const Candidate& candidate) { return candidate.end.revision; });
  return candidates;
}

Result<> for_each_object(Cursor& table, const Fold& fold,
                         const std::function<Result<>(const Object&)>& visit) {
  codec::RecordDecoder decoder;
  return ObjectCursor(table, &fold).for_each([&](const ObjectCursor& cursor) -> Result<> {
    if (cursor.records().deleted()) return {};
    const auto object = decode_object(cursor.records(), decoder);
    SLUICE_TRY(object);
    return visit(**object);
  });
}

// Copies the candidate's state, if it is complete. Otherwise it adds nothing and returns false.
Result<bool> copy_if_complete(const Candidate& candidate, Journal& journal, StoreBuilder& builder,
                              const Progress& progress) {
  Fold fold(candidate.start, Fold::ShortLived::Forget);
  if (!fold.extend(journal, candidate.end.revision)) return false;
  std::uint64_t digest = 0;
  const Result<> read = for_each_object(*candidate.table, fold, [&](const Object& object) {
    digest += digest_of(object.revision);
    return Result<>();
  });
  if (!read || digest != candidate.end.digest) return false;
  ProgressCounter counter(progress, "objects copied");
  SLUICE_TRY(for_each_object(*candidate.table, fold, [&](const Object& object) {
    return counter.add().and_then([&] { return builder.add(object); });
  }));
  return true;
}

Result<> scan_candidate_hours(const Candidate& candidate, Journal& journal,
                              const UsageVisit& visit) {
  UsageRows later;
  SLUICE_TRY(journal.sum_usage(candidate.start, candidate.end.revision, later));
  return scan_hourly_usage(*candidate.table, later, visit);
}

// A table can have all of its objects and still have lost old hours, which the other may have.
Result<> copy_hours(const std::vector<Candidate>& candidates, const Candidate& chosen,
                    Journal& journal, StoreBuilder& builder, RepairReport& report) {
  const auto whole = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
    return candidate.end == chosen.end && scan_candidate_hours(candidate, journal, {});
  });
  if (whole == candidates.end()) report.damage.emplace_back("some hours of usage totals are lost");
  const Result<> copied =
      scan_candidate_hours(whole != candidates.end() ? *whole : chosen, journal,
                           [&](const auto& key, const auto& row) { return builder.add(key, row); });
  return !copied && copied.error().code == Code::Damaged ? Result<>() : copied;
}

void list_lost_changes(Journal& journal, RepairReport& report) {
  for (Revision revision = report.revision;;) {
    revision = journal.first_held(next(revision)).value_or(Revision{});
    if (revision == Revision{}) return;
    report.last_known = std::max(report.last_known, revision);
    if (const auto record = journal.record(revision).and_then(codec::peek_record)) {
      report.lost.push_back({revision, record->cause, record->key()});
    }
  }
}

Result<> copy_longest_state(const Directory& scratch, StoreBuilder& builder, RepairReport& report,
                            const Progress& progress) {
  const auto database = Database::open(scratch, Database::Access::Read, {salvaged_format});
  SLUICE_TRY(database);
  auto cursors = (*database)->cursors();
  SLUICE_TRY(cursors);
  Journal journal(std::move(cursors->journal));
  const std::vector<Candidate> candidates = find_candidates(*cursors, journal);
  for (const Candidate& candidate : candidates) {
    report.last_known = std::max(report.last_known, candidate.end.revision);
    const auto copied = copy_if_complete(candidate, journal, builder, progress);
    SLUICE_TRY(copied);
    if (!*copied) continue;
    report.revision = candidate.end.revision;
    list_lost_changes(journal, report);
    return copy_hours(candidates, candidate, journal, builder, report);
  }
  return nothing_to_salvage("both tables of objects are damaged");
}

// Begins the report with what a start would find wrong, and with the high-water mark.
Result<RepairReport> assess_damage(const Directory& damaged) {
  RepairReport report;
  const auto identity = damaged.identity();
  if (!identity && identity.error().code != Code::Damaged) return tl::unexpected(identity.error());
  SLUICE_TRY(damaged.require_not_in_use());
  if (!damaged.disk().exists(damaged.database()).value_or(true)) {
    return nothing_to_salvage(damaged.database() + " is missing");
  }
  if (!identity) report.damage.push_back(identity.error().message);
  const auto checked =
      check_stopped_store(damaged, identity.value_or(Identity{.format = salvaged_format}));
  if (!checked && checked.error().code == Code::Invalid) {
    return tl::unexpected(checked.error());
  }
  if (!checked) report.damage.push_back(checked.error().message);
  const auto mark = damaged.read_high_water_mark();
  report.last_known = mark.value_or(Revision{});
  report.end_unknown = !mark || (checked && checked->torn_log);
  return report;
}

}  // namespace

Result<RepairReport> repair(const std::string& damaged, const std::string& directory, Timestamp now,
                            const Progress& progress) {
  const auto newest = newest_store_in(Directory(damaged));
  SLUICE_TRY(newest);
  const Directory& source = *newest;
  const Directory target(directory);
  auto report = assess_damage(source);
  SLUICE_TRY(report);
  SLUICE_TRY(Directory(damaged).require_outside(target));
  const auto builder = StoreBuilder::begin(target, StoreBuilder::Purpose::Copy);
  SLUICE_TRY(builder);

  const Directory scratch = target.scratch();
  const auto files = salvage_files(source, scratch, progress);
  SLUICE_TRY(files);
  for (const std::string& line : *files) {
    const auto says_it = [&](const std::string& known) { return known.starts_with(line); };
    if (std::ranges::none_of(report->damage, says_it)) report->damage.push_back(line);
  }
  SLUICE_TRY(copy_longest_state(scratch, **builder, *report, progress));
  SLUICE_TRY(target.disk().remove(scratch.path()));

  // The high-water mark lags, so if it alone shows a loss, the loss may be larger.
  const Revision last_read = report->lost.empty() ? report->revision : report->lost.back().revision;
  report->end_unknown |= last_read < report->last_known;
  const auto store = finish_incarnation(**builder, incarnation_start(report->last_known, now), now);
  SLUICE_TRY(store);
  report->store = *store;
  return report;
}

}  // namespace sluice::storage
