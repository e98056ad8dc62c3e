sluice_library(command . PUBLIC sluice_model PRIVATE sluice_address CLI11::CLI11 fmt::fmt)
