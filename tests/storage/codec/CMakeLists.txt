sluice_test(codec . sluice_json test_builders)
