sluice_test(loop . sluice_loop test_sockets)
