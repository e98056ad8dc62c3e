sluice_library(generate . PUBLIC sluice_command PRIVATE fmt::fmt)
