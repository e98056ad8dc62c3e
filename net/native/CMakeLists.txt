sluice_library(native . PUBLIC sluice_cluster sluice_loop sluice_service
                        PRIVATE sluice_json sluice_protocol fmt::fmt)
