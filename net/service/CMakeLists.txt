sluice_library(service . PUBLIC sluice_engine sluice_storage PRIVATE OpenSSL::Crypto fmt::fmt)
