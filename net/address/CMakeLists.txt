sluice_library(address . PUBLIC sluice_model PRIVATE fmt::fmt)
