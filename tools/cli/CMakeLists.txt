sluice_library(cli ".;cluster" PUBLIC sluice_command sluice_client
               PRIVATE sluice_json sluice_lifecycle sluice_manifests sluice_tls fmt::fmt)
