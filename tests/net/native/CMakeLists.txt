sluice_test(native . sluice_client sluice_protocol test_builders test_server test_sockets)
add_dependencies(native_test sluice)
