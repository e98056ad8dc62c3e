sluice_test(service . sluice_service test_builders test_executor test_files test_faulty_disk)
set_property(SOURCE upgrade_test.cc PROPERTY COMPILE_DEFINITIONS
  SLUICE_KEPT_STORES="${CMAKE_CURRENT_SOURCE_DIR}/kept_stores" SLUICE_RELEASE="${PROJECT_VERSION}")
