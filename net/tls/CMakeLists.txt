sluice_library(tls . PUBLIC sluice_model PRIVATE OpenSSL::SSL fmt::fmt)
