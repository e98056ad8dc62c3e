sluice_library(loop . PUBLIC sluice_address sluice_tls PRIVATE PkgConfig::libuv Threads::Threads fmt::fmt)
