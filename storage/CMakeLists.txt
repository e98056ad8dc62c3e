sluice_library(storage .
  PUBLIC sluice_model
  PRIVATE sluice_codec fmt::fmt PkgConfig::liblz4 RocksDB::rocksdb-shared Threads::Threads)
