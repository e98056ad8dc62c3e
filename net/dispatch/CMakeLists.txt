sluice_library(dispatch . PUBLIC sluice_monitor sluice_replication
                          PRIVATE sluice_rest sluice_web fmt::fmt)
