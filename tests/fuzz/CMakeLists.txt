file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX "/(fuzzer|seeds_test)\\.cc$")
add_library(fuzz_targets STATIC ${sources} ../storage/codec/samples.cc)
target_link_libraries(fuzz_targets PUBLIC sluice_json
  PRIVATE sluice_dispatch sluice_gate_cluster sluice_gate_webhook sluice_patch sluice_protocol
          sluice_replay sluice_serve sluice_storage_offline test_builders test_executor test_files
          test_sockets absl::strings fmt::fmt)
target_compile_definitions(fuzz_targets PRIVATE FUZZ_SEEDS="${CMAKE_CURRENT_SOURCE_DIR}/seeds")
# One unit compiles in a fraction of the time.
set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

sluice_test(fuzz_seeds seeds_test.cc fuzz_targets)

if(SLUICE_SANITIZE MATCHES fuzzer)
  # Only the product's coverage should steer the search.
  target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
  add_executable(fuzzer fuzzer.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
else()
  target_compile_options(fuzz_targets PRIVATE -O0)
  add_library(fuzzer OBJECT fuzzer.cc)
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets test_files)
