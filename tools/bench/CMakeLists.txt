sluice_library(bench . PUBLIC sluice_command
                       PRIVATE sluice_client sluice_protocol sluice_http sluice_json fmt::fmt)
add_subdirectory(peers)
