#include "tests/support/disk/format_1.h"

#include <memory>
#include <vector>

#include "storage/db/rocksdb_settings.h"

namespace sluice::test {

Result<> turn_into_format_1(const storage::Directory& store) {
  std::vector<rocksdb::ColumnFamilyHandle*> tables;
  storage::OpenedDatabase opened{};
  SLUICE_TRY(storage::to_result(
      rocksdb::DB::Open(storage::database_settings(store.disk(), storage::Database::Access::Write),
                        store.database(), storage::table_settings({}), &tables, &opened)));
  const std::unique_ptr<rocksdb::DB> database(std::move(opened));
  SLUICE_TRY(storage::to_result(database->DropColumnFamily(tables.back())));
  for (rocksdb::ColumnFamilyHandle* table : tables) {
    SLUICE_TRY(storage::to_result(database->DestroyColumnFamilyHandle(table)));
  }
  return store.identity().and_then([&](storage::Identity identity) {
    identity.format = 1;
    return store.set_identity(identity);
  });
}

}  // namespace sluice::test
