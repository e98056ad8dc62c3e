sluice_test(storage . sluice_storage_offline sluice_engine sluice_json fmt::fmt test_builders
            test_faulty_disk test_files)
# These folders share a fixture, and compile sooner as one program.
file(GLOB sources CONFIGURE_DEPENDS db/*.cc usage/*.cc offline/*.cc)
target_sources(storage_test PRIVATE ${sources})
set_property(SOURCE offline/upgrade_test.cc PROPERTY COMPILE_DEFINITIONS
  SLUICE_RELEASES="${PROJECT_SOURCE_DIR}/tests/releases")
