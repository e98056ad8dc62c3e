add_library(test_shifted_clock MODULE preload/shifted_clock.cc)
target_link_libraries(test_shifted_clock PRIVATE sluice_options)

sluice_test(stress .
  test_kube_api test_builders test_shortage test_sockets sluice_client sluice_protocol fmt::fmt)
target_compile_definitions(stress_test PRIVATE
  SHIFTED_CLOCK_LIBRARY="$<TARGET_FILE:test_shifted_clock>")
add_dependencies(stress_test sluice test_shifted_clock)
