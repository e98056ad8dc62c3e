#include "storage/offline/salvage.h"

#include <rocksdb/sst_file_reader.h>

#include <filesystem>

#include "storage/db/log_scan.h"
#include "storage/db/rocksdb_settings.h"

// RocksDB's RepairDB is of no use here: it works in place, and gives up on a file at its first bad
// block.
namespace sluice::storage {
namespace {

// Above any sequence number that a file can hold, so that all of its rows are visible.
constexpr rocksdb::SequenceNumber imported_sequence = 1ULL << 55;

// A compaction would trust the order of the imported files, which is made up.
std::vector<rocksdb::ColumnFamilyDescriptor> uncompacted_tables() {
  std::vector<rocksdb::ColumnFamilyDescriptor> tables = table_settings({salvaged_format});
  for (auto& table : tables) table.options.disable_auto_compactions = true;
  return tables;
}

class Salvage : private rocksdb::WriteBatch::Handler {
 public:
  Salvage(const Directory& damaged, const Directory& scratch, const Progress& progress)
      : damaged_(damaged), scratch_(scratch), counter_(progress, "commits salvaged") {}

  Result<std::vector<std::string>> run() {
    const auto names = damaged_.disk().list(damaged_.database());
    SLUICE_TRY(names);
    SLUICE_TRY(scratch_.disk().make_directory(scratch_.database()));
    OpenedDatabase db{};
    SLUICE_TRY(to_result(rocksdb::DB::Open(options_, scratch_.database(), &db)));
    db_ = std::unique_ptr<rocksdb::DB>(std::exchange(db, nullptr));

    for (const std::string& name : *names) {
      if (name.ends_with(".sst")) SLUICE_TRY(take_file(name));
    }
    SLUICE_TRY(take_logs());
    SLUICE_TRY(to_result(db_->Flush({})));
    for (const auto& table : std::span(tables_).subspan(1)) SLUICE_TRY(import_table(table));
    return std::move(damage_);
  }

 private:
  Result<> take_file(const std::string& name) {
    const std::string path = damaged_.database() + "/" + name;
    rocksdb::SstFileReader reader(options_);
    rocksdb::Status status = reader.Open(path);
    if (status.ok()) {
      const std::string table = reader.GetTableProperties()->column_family_name;
      status = reader.VerifyChecksum();
      if (table == tables_.front().name) {
        SLUICE_TRY(take_entries(reader));
      } else if (status.ok()) {
        whole_files_[table].push_back(name);
      }
    }
    if (!status.ok()) damage_.push_back(path + " is damaged or was never finished");
    return {};
  }

  // From both ends, so that a bad block costs only itself.
  Result<> take_entries(rocksdb::SstFileReader& reader) {
    const std::unique_ptr<rocksdb::Iterator> row(reader.NewIterator({}));
    for (row->SeekToFirst(); row->Valid(); row->Next()) take_entry(row->key(), row->value());
    if (!row->status().ok()) {
      for (row->SeekToLast(); row->Valid(); row->Prev()) take_entry(row->key(), row->value());
    }
    return written_;
  }

  void take_entry(const rocksdb::Slice& key, const rocksdb::Slice& entry) {
    rocksdb::WriteOptions unlogged;
    unlogged.disableWAL = true;
    if (written_) written_ = counter_.add();
    if (written_) written_ = to_result(db_->Put(unlogged, key, entry));
  }

  Result<> take_logs() {
    const auto fault = scan_logs(damaged_, [&](std::string_view record) {
      // Some records are no batches.
      rocksdb::WriteBatch(std::string(record)).Iterate(this).PermitUncheckedError();
    });
    SLUICE_TRY(fault);
    if (*fault) damage_.push_back(describe(**fault));
    return written_;
  }

  // The log's other writes are those of trimming, which only shortens history.
  rocksdb::Status PutCF(std::uint32_t table, const rocksdb::Slice& key,
                        const rocksdb::Slice& value) override {
    if (table == 0) take_entry(key, value);
    return {};
  }
  rocksdb::Status DeleteCF(std::uint32_t /*table*/, const rocksdb::Slice& /*key*/) override {
    return {};
  }

  // Iterators merge files by the sequence numbers inside them, so any order will do.
  Result<> import_table(const rocksdb::ColumnFamilyDescriptor& table) {
    rocksdb::ExportImportFilesMetaData metadata{table.options.comparator->Name()};
    for (const std::string& name : whole_files_[table.name]) {
      // Importing moves a file, so it is given a link.
      std::error_code error;
      std::filesystem::create_symlink(std::filesystem::absolute(damaged_.database(), error) / name,
                                      scratch_.file(name), error);
      if (error) return fail(Code::Io, scratch_.file(name) + ": " + error.message());
      rocksdb::LiveFileMetaData& file = metadata.files.emplace_back();
      file.db_path = scratch_.path();
      file.name = name;
      file.smallest_seqno = file.largest_seqno = imported_sequence + metadata.files.size();
    }
    rocksdb::ColumnFamilyHandle* handle = nullptr;
    SLUICE_TRY(
        to_result(metadata.files.empty()
                      ? db_->CreateColumnFamily(table.options, table.name, &handle)
                      : db_->CreateColumnFamilyWithImport(
                            table.options, table.name, {.move_files = true}, metadata, &handle)));
    return to_result(db_->DestroyColumnFamilyHandle(handle));
  }

  const Directory& damaged_;
  const Directory& scratch_;
  ProgressCounter counter_;
  std::vector<rocksdb::ColumnFamilyDescriptor> tables_ = uncompacted_tables();
  rocksdb::Options options_{database_settings(scratch_.disk(), Database::Access::Create),
                            tables_.front().options};
  std::unique_ptr<rocksdb::DB> db_;
  std::map<std::string, std::vector<std::string>> whole_files_;  // By table.
  Result<> written_;
  std::vector<std::string> damage_;
};

}  // namespace

Result<std::vector<std::string>> salvage_files(const Directory& damaged, const Directory& scratch,
                                               const Progress& progress) {
  return Salvage(damaged, scratch, progress).run();
}

}  // namespace sluice::storage
