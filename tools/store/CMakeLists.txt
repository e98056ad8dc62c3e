sluice_library(store .
  PUBLIC sluice_command
  PRIVATE sluice_cli sluice_json sluice_loop sluice_manifests sluice_storage_offline fmt::fmt)
