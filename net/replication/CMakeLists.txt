sluice_library(replication . PUBLIC sluice_client sluice_loop sluice_service
                         PRIVATE sluice_http sluice_json absl::strings OpenSSL::Crypto fmt::fmt)
