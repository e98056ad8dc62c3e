sluice_library(manifests . PUBLIC sluice_json PRIVATE sluice_lifecycle fmt::fmt)
