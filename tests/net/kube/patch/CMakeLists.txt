sluice_test(patch . sluice_patch Threads::Threads)
target_sources(patch_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/storage/codec/samples.cc)
