sluice_library(run . PUBLIC sluice_command PRIVATE sluice_admission sluice_cli fmt::fmt)
