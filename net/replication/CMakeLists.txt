sluice_library(replication ".;etcd"
  PUBLIC sluice_client sluice_http sluice_loop sluice_service
  PRIVATE OpenSSL::Crypto PkgConfig::libnghttp2 fmt::fmt)
target_include_directories(sluice_replication SYSTEM PRIVATE ${protozero_headers})
