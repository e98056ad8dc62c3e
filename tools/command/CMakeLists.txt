sluice_library(command . PUBLIC sluice_model PRIVATE CLI11::CLI11 fmt::fmt)
