sluice_library(run . PUBLIC sluice_command PRIVATE sluice_cli fmt::fmt)
