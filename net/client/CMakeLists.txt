sluice_library(client . PUBLIC sluice_model Threads::Threads
                        PRIVATE sluice_address sluice_protocol sluice_tls fmt::fmt)
add_library(sluice::client ALIAS sluice_client)
