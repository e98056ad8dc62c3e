sluice_test(storage . sluice_storage test_builders test_faulty_disk test_files)
