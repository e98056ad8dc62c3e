sluice_test(gate_controller . sluice_gate_controller test_certificates test_process)
target_compile_definitions(gate_controller_test PRIVATE GATE_PROGRAM="$<TARGET_FILE:sluice-gate>")
add_dependencies(gate_controller_test sluice-gate)
