sluice_test(engine . sluice_engine sluice_lifecycle test_stories fmt::fmt)
