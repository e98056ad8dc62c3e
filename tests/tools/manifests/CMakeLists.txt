sluice_test(manifests . sluice_manifests sluice_engine test_builders test_files)
