sluice_test(serve . sluice_serve sluice_service test_kube_api test_builders sluice_client
            nlohmann_json::nlohmann_json)
add_dependencies(serve_test sluice)
target_compile_definitions(serve_test PRIVATE SLUICE_MANUAL="${PROJECT_SOURCE_DIR}/docs/server.md")
