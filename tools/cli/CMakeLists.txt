sluice_library(cli ".;changes;cluster;history" PUBLIC sluice_command sluice_client
               PRIVATE sluice_json sluice_lifecycle sluice_manifests sluice_tls fmt::fmt)
