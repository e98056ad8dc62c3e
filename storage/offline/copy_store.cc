#include "storage/offline/copy_store.h"

#include "storage/journal.h"
#include "storage/offline/read_only.h"
#include "storage/snapshot_usage.h"

namespace sluice::storage {
namespace {

// Entries are appended with one sync for this many bytes.
constexpr std::size_t copy_batch_bytes = 4 * limits::mib;

Result<> copy_floor(Snapshot& source, StoreSink& sink, const Progress& progress) {
  ProgressCounter counter(progress, "objects copied");
  SLUICE_TRY(source.scan({}, source.floor(), [&](const ObjectPtr& object) {
    return counter.add().and_then([&] { return sink.add_object(*object); });
  }));
  SLUICE_TRY(scan_hourly_usage(
      source, source.floor(),
      [&](const UsageKey& key, const UsageRow& row) { return sink.add_usage(key, row); }));
  return sink.end_floor(source.positions().floor);
}

}  // namespace

Result<> copy_store(Snapshot& source, StoreSink& sink, const Progress& progress,
                    const std::optional<JournalPosition>& after) {
  if (!after) SLUICE_TRY(copy_floor(source, sink, progress));
  ProgressCounter counter(progress, "commits copied");
  JournalPosition reached = after.value_or(source.positions().floor);
  while (reached.revision < source.head()) {
    const Result<JournalEntry> entry = source.journal().entry_after(reached);
    if (!entry) return tl::unexpected(source.directory().with_advice(entry.error()));
    SLUICE_TRY(counter.add());
    SLUICE_TRY(sink.add_entry(entry->bytes));
    reached = entry->header.end;
  }
  return sink.end_journal(source.positions().head);
}

Result<> DirectorySink::create() {
  auto begun = StoreBuilder::begin(directory_, StoreBuilder::Purpose::Copy,
                                   {.write_buffer_bytes = write_buffer_bytes_});
  SLUICE_TRY(begun);
  builder_ = std::move(*begun);
  return {};
}

Result<> DirectorySink::resume() {
  auto opened = Store::open({.directory = directory_.path(),
                             .reserve_bytes = 0,
                             .write_buffer_bytes = write_buffer_bytes_,
                             .backup = identity_.backup,
                             .disk = directory_.shared_disk()});
  SLUICE_TRY(opened);
  store_ = std::move(*opened);
  head_ = store_->head();
  return {};
}

Result<> DirectorySink::add_object(const Object& object) { return builder_->add(object); }

Result<> DirectorySink::add_usage(const UsageKey& key, const UsageRow& row) {
  return builder_->add(key, row);
}

Result<> DirectorySink::end_floor(const JournalPosition& floor) {
  SLUICE_TRY(builder_->finish(identity_, floor));
  builder_.reset();  // It has the directory's lock.
  bytes_written_ += directory_.disk().size(directory_.path());
  return resume();
}

Result<> DirectorySink::add_entry(std::string_view entry) {
  entries_.emplace_back(entry);
  entry_bytes_ += entry.size();
  return entry_bytes_ < copy_batch_bytes ? Result<>() : write_entries();
}

Result<> DirectorySink::end_journal(const JournalPosition& /*head*/) {
  if (!entries_.empty()) SLUICE_TRY(write_entries());
  return std::exchange(store_, nullptr)->close();
}

Result<> DirectorySink::write_entries() {
  SLUICE_TRY(store_->append(entries_));
  entries_.clear();
  bytes_written_ += std::exchange(entry_bytes_, 0);
  head_ = store_->head();
  while (store_->unfolded_bytes() > Store::fold_bytes_due) SLUICE_TRY(store_->fold());
  return {};
}

Result<std::optional<std::string>> find_fault_in_copy(const Directory& copy,
                                                      const Progress& progress,
                                                      std::size_t memory_bytes) {
  auto written = open_read_only(copy.path(), copy.shared_disk());
  SLUICE_TRY(written);
  Findings findings;
  SLUICE_TRY(check_tables(written->snapshot, findings, progress, memory_bytes));
  if (findings.empty()) return std::nullopt;
  return findings.lines().front();
}

}  // namespace sluice::storage
