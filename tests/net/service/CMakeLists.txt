sluice_test(service . sluice_service test_builders test_executor test_files test_faulty_disk
            sluice_json nlohmann_json::nlohmann_json)
file(GLOB subfolder_tests CONFIGURE_DEPENDS memory/*.cc stats/*.cc watch/*.cc)
target_sources(service_test PRIVATE ${subfolder_tests})
set_property(SOURCE upgrade_test.cc PROPERTY COMPILE_DEFINITIONS
  SLUICE_RELEASES="${PROJECT_SOURCE_DIR}/tests/releases" SLUICE_RELEASE="${PROJECT_VERSION}")
