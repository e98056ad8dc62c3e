sluice_test(examples . sluice_client test_builders test_server)
target_compile_definitions(examples_test PRIVATE
  EXAMPLE_SHORTEST_FIRST="$<TARGET_FILE:example_shortest_first>"
  EXAMPLE_APPROVAL_CHECK="$<TARGET_FILE:example_approval_check>")
add_dependencies(examples_test sluice example_shortest_first example_approval_check)
