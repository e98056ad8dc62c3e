# Apart, so that sluice-gate can have it without the store.
sluice_library(exposition exposition PUBLIC sluice_model PRIVATE fmt::fmt)
sluice_library(monitor . PUBLIC sluice_exposition sluice_kube sluice_native PRIVATE sluice_quota fmt::fmt)
set_source_files_properties(server_metrics.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
