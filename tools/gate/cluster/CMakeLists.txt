sluice_library(gate_cluster . PUBLIC sluice_json Threads::Threads
               PRIVATE PkgConfig::libcurl OpenSSL::Crypto fmt::fmt spdlog::spdlog)
