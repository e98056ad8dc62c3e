sluice_library(replication . PUBLIC sluice_client sluice_http sluice_json sluice_loop sluice_service
                             PRIVATE absl::strings OpenSSL::Crypto fmt::fmt)
