sluice_library(cli . PUBLIC sluice_command sluice_client
               PRIVATE sluice_json sluice_lifecycle sluice_manifests sluice_tls fmt::fmt)
