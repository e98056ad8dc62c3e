sluice_test(model . sluice_quota sluice_validation test_builders Threads::Threads)
