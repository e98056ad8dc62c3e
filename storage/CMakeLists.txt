sluice_library(storage .
  PUBLIC sluice_model
  PRIVATE sluice_books sluice_engine sluice_json fmt::fmt PkgConfig::liblz4 RocksDB::rocksdb-shared Threads::Threads)
