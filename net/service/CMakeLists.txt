sluice_library(service ".;access;node;stats;watch"
  PUBLIC sluice_engine sluice_storage_offline
  PRIVATE sluice_address sluice_codec sluice_json OpenSSL::Crypto fmt::fmt)
