sluice_test(tls . sluice_loop test_certificates test_sockets)
