sluice_test(storage . sluice_storage sluice_json test_builders test_faulty_disk test_files)
