add_subdirectory(patch)
sluice_library(kube . PUBLIC sluice_http sluice_service sluice_json PRIVATE sluice_patch fmt::fmt)
set_source_files_properties(discovery.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")
