sluice_test(serve . sluice_serve sluice_service test_files)
target_compile_definitions(serve_test PRIVATE SLUICE_MANUAL="${PROJECT_SOURCE_DIR}/docs/server.md")
