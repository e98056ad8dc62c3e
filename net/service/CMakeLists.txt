sluice_library(service ".;access;memory;node;stats;watch"
  PUBLIC absl::btree sluice_engine sluice_storage_offline
  PRIVATE sluice_lifecycle sluice_address sluice_codec sluice_json OpenSSL::Crypto fmt::fmt)
