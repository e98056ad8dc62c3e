#include "storage/db/rocksdb_settings.h"

#include <rocksdb/cache.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <algorithm>

#include "engine/model/limits.h"

namespace sluice::storage {
namespace {

// RocksDB's own logger writes files, even for a reader, and aborts the process on a full disk.
class SilentLogger : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::HEADER_LEVEL) {}
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

// RocksDB's recovery from a full disk drops the failed write and goes on, or aborts.
class NoAutomaticRecovery : public rocksdb::EventListener {
 public:
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason /*reason*/, rocksdb::Status /*error*/,
                            bool* auto_recovery) override {
    *auto_recovery = false;
  }
};

// Whatever decides the bytes on disk is stated, since RocksDB's defaults change between releases.
rocksdb::BlockBasedTableOptions file_format() {
  rocksdb::BlockBasedTableOptions format;
  format.format_version = table_format_version;
  format.index_type = rocksdb::BlockBasedTableOptions::kBinarySearch;
  format.data_block_index_type = rocksdb::BlockBasedTableOptions::kDataBlockBinarySearch;
  format.checksum = rocksdb::kXXH3;  // Debian's build computes CRC-32C in software.
  format.block_size = 32 * limits::kib;
  format.no_block_cache = true;  // Reads are scans, or have a cache of their own.
  return format;
}

// Single rows are read for the units that are not in memory, often one after another.
rocksdb::BlockBasedTableOptions current_format(std::size_t cache_bytes) {
  rocksdb::BlockBasedTableOptions format = file_format();
  format.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));
  format.no_block_cache = false;
  format.block_cache = rocksdb::NewLRUCache(cache_bytes, 0);
  return format;
}

// Each creation asks whether its name is taken, and waits for a read if a filter says maybe. With
// this many bits, about one in 100,000 does.
rocksdb::BlockBasedTableOptions live_format() {
  rocksdb::BlockBasedTableOptions format = file_format();
  format.filter_policy.reset(rocksdb::NewBloomFilterPolicy(40));
  format.block_size = 8 * limits::kib;
  return format;
}

rocksdb::ColumnFamilyOptions common_table_settings(std::size_t write_buffer_bytes,
                                                   const rocksdb::BlockBasedTableOptions& format) {
  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(format));
  options.bottommost_compression = rocksdb::kDisableCompressionOption;  // As the other levels.
  options.enable_blob_files = false;
  options.level_compaction_dynamic_level_bytes = false;
  options.write_buffer_size = write_buffer_bytes;
  // A stall of any table holds up commits, so it is the last resort.
  options.max_write_buffer_number = 3;
  options.level0_slowdown_writes_trigger = 64;
  options.level0_stop_writes_trigger = 96;
  options.ttl = 0;
  options.periodic_compaction_seconds = 0;
  return options;
}

// Its keys only rise, so each file moves to the last level as it is and is never rewritten.
rocksdb::ColumnFamilyOptions journal_settings(std::size_t write_buffer_bytes) {
  // Each buffer becomes a file, and a reader must hold every file open.
  rocksdb::ColumnFamilyOptions options =
      common_table_settings(std::max(write_buffer_bytes, journal_file_bytes / 2), file_format());
  options.compression = rocksdb::kNoCompression;
  options.compaction_style = rocksdb::kCompactionStyleLevel;
  options.num_levels = 2;
  options.level0_file_num_compaction_trigger = 1;
  options.target_file_size_base = journal_file_bytes;
  return options;
}

// Written all the time and seldom read, which suits the style that rewrites least.
rocksdb::ColumnFamilyOptions object_table_settings(std::size_t write_buffer_bytes, int runs_max,
                                                   const rocksdb::BlockBasedTableOptions& format) {
  rocksdb::ColumnFamilyOptions options = common_table_settings(write_buffer_bytes, format);
  options.compression = rocksdb::kLZ4Compression;
  options.compaction_style = rocksdb::kCompactionStyleUniversal;
  options.num_levels = 7;
  options.level0_file_num_compaction_trigger = runs_max;
  options.compaction_options_universal.min_merge_width = runs_max / 2;
  // A fold writes each sort of row in order, so the search for one's place starts at the last.
  options.memtable_insert_with_hint_prefix_extractor.reset(rocksdb::NewFixedPrefixTransform(1));
  return options;
}

rocksdb::ColumnFamilyOptions live_settings(std::size_t write_buffer_bytes) {
  rocksdb::ColumnFamilyOptions options =
      object_table_settings(write_buffer_bytes, 6, live_format());
  options.memtable_whole_key_filtering = true;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  return options;
}

}  // namespace

rocksdb::DBOptions database_settings(const Disk& disk, Database::Access access) {
  using Access = Database::Access;
  rocksdb::DBOptions options;
  options.env = disk.env();
  options.create_if_missing = access == Access::Create;
  options.create_missing_column_families = access == Access::Create;
  options.info_log = std::make_shared<SilentLogger>();
  options.listeners.push_back(std::make_shared<NoAutomaticRecovery>());
  options.max_bgerror_resume_count = 0;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;

  // scan_logs() reads the log by itself, and knows only its plain records.
  options.wal_compression = rocksdb::kNoCompression;
  options.recycle_log_file_num = 0;
  options.track_and_verify_wals_in_manifest = false;
  options.write_dbid_to_manifest = false;

  // Beside a writer, the log may end in the middle of a record too.
  options.wal_recovery_mode = access == Access::ReadTorn || access == Access::ReadBeside
                                  ? rocksdb::WALRecoveryMode::kPointInTimeRecovery
                                  : rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.max_total_wal_size = 24 * limits::mib;
  options.bytes_per_sync =
      limits::mib;                  // So that no commit's sync waits behind a whole table file.
  options.max_background_jobs = 2;  // One flush and one compaction; see Disk.
  options.max_manifest_file_size = 4 * limits::mib;
  options.manifest_preallocation_size = 0;  // Each start makes one, perhaps on a full disk.
  options.avoid_flush_during_shutdown = true;
  options.enable_write_thread_adaptive_yield = false;  // Spinning takes a core from the loop.

  // A reader holds every file open, since a writer may delete any.
  options.max_open_files = access == Access::Create || access == Access::Write ? 256 : -1;
  options.max_file_opening_threads = 1;
  options.table_cache_numshardbits = 0;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> table_settings(const DatabaseOptions& how) {
  const std::size_t buffer = how.write_buffer_bytes;
  // The journal is the default family, so that repair knows its entries without the manifest.
  std::vector<rocksdb::ColumnFamilyDescriptor> tables{
      {rocksdb::kDefaultColumnFamilyName, journal_settings(buffer / 2)},
      {"current", object_table_settings(buffer, 16, current_format(buffer / 4))},
      // Reads of the past look up single rows here, and each look-up reads every run.
      {"base", object_table_settings(buffer / 2, 8, file_format())}};
  if (how.format > 1) tables.emplace_back("live", live_settings(buffer / 2));
  return tables;
}

}  // namespace sluice::storage
