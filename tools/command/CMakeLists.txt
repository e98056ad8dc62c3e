sluice_library(command . PUBLIC sluice_model PRIVATE sluice_address fmt::fmt)
