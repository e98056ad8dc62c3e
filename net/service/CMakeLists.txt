sluice_library(service . PUBLIC sluice_engine sluice_storage PRIVATE sluice_codec OpenSSL::Crypto fmt::fmt)
