sluice_library(gate_jobs . PUBLIC sluice_manifests PRIVATE OpenSSL::Crypto fmt::fmt)
