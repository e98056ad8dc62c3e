sluice_library(storage_db db
  PUBLIC sluice_model PRIVATE fmt::fmt RocksDB::rocksdb-shared Threads::Threads)
sluice_library(storage_usage usage
  PUBLIC sluice_storage_db PRIVATE sluice_books sluice_json fmt::fmt)
sluice_library(storage .
  PUBLIC sluice_storage_usage
  PRIVATE sluice_books sluice_codec sluice_validation fmt::fmt PkgConfig::liblz4 Threads::Threads)
sluice_library(storage_offline offline
  PUBLIC sluice_storage
  PRIVATE sluice_books sluice_engine sluice_json sluice_quota fmt::fmt RocksDB::rocksdb-shared)
