sluice_test(validation . sluice_validation test_builders)
