sluice_end_to_end_tests()
target_compile_definitions(bench_test PRIVATE BENCH_PROGRAM="$<TARGET_FILE:sluice-bench>")
add_dependencies(bench_test sluice-bench)
