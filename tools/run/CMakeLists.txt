sluice_library(run . PUBLIC sluice_command PRIVATE sluice_books sluice_cli fmt::fmt)
