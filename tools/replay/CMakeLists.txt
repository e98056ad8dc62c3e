sluice_library(replay .
  PUBLIC sluice_command sluice_manifests
  PRIVATE sluice_books sluice_cli sluice_engine sluice_storage_offline sluice_store fmt::fmt)
