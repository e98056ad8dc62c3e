#pragma once

#include <rocksdb/db.h>

#include "storage/database.h"

namespace sluice::storage {

rocksdb::DBOptions database_settings(const Disk& disk, Database::Access access);

// In the order of Table.
std::vector<rocksdb::ColumnFamilyDescriptor> table_settings();

}  // namespace sluice::storage
