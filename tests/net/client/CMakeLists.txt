sluice_test(client . sluice_client test_builders test_server test_sockets)
add_dependencies(client_test sluice)
