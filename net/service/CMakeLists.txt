sluice_library(service . PUBLIC sluice_engine sluice_storage PRIVATE fmt::fmt)
