sluice_library(native . PUBLIC sluice_replication sluice_loop sluice_service
                        PRIVATE sluice_json sluice_protocol fmt::fmt)
