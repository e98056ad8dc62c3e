sluice_test(protocol . sluice_protocol test_builders)
