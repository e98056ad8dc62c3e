sluice_library(manifests . PUBLIC sluice_json PRIVATE fmt::fmt)
