sluice_test(storage . sluice_storage sluice_engine sluice_json fmt::fmt test_builders test_faulty_disk test_files)
