sluice_test(service . sluice_service test_builders test_executor test_files test_faulty_disk)
