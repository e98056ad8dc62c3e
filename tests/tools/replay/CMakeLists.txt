sluice_end_to_end_tests()
