sluice_test(engine . sluice_engine sluice_lifecycle test_builders fmt::fmt)
