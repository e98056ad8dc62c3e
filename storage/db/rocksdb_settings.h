#pragma once

#include <rocksdb/db.h>
#include <rocksdb/version.h>

#include "engine/model/limits.h"
#include "storage/db/database.h"

namespace sluice::storage {

inline constexpr std::size_t journal_file_bytes = 16 * limits::mib;
// The newest that RocksDB 7.8 reads. Later releases would choose a newer one.
inline constexpr std::uint32_t table_format_version = 5;

// What DB::Open fills in. Release 10 has both forms.
#if ROCKSDB_MAJOR >= 10
using OpenedDatabase = std::unique_ptr<rocksdb::DB>;
#else
using OpenedDatabase = rocksdb::DB*;
#endif

rocksdb::DBOptions database_settings(const Disk& disk, Database::Access access);

// In the order of Table.
std::vector<rocksdb::ColumnFamilyDescriptor> table_settings(const DatabaseOptions& how);

}  // namespace sluice::storage
