#pragma once

#include <rocksdb/db.h>

#include "engine/model/limits.h"
#include "storage/database.h"

namespace sluice::storage {

inline constexpr std::size_t journal_file_bytes = 16 * limits::mib;

rocksdb::DBOptions database_settings(const Disk& disk, Database::Access access);

// In the order of Table.
std::vector<rocksdb::ColumnFamilyDescriptor> table_settings();

}  // namespace sluice::storage
