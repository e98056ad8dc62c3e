sluice_test(gate_jobs . sluice_gate_jobs sluice_engine test_builders)
