sluice_library(loop . PUBLIC sluice_address PRIVATE PkgConfig::libuv Threads::Threads fmt::fmt)
