sluice_library(http . PUBLIC sluice_client sluice_loop PRIVATE sluice_llhttp fmt::fmt)
