sluice_test(model . test_builders Threads::Threads)
