#pragma once

#include "storage/db/directory.h"

namespace sluice::storage {

// Invalid if a table file is in a format that only a newer RocksDB than ours reads. RocksDB itself
// reports such a file as corrupt.
Result<> require_known_table_formats(const Directory& directory);

// The refusal of a store that a newer RocksDB has written. `sign` says how that shows.
Error from_newer_rocksdb(const Directory& directory, std::string_view sign);

}  // namespace sluice::storage
