sluice_library(http . PUBLIC sluice_loop PRIVATE sluice_llhttp fmt::fmt)
