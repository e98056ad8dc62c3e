sluice_test(address . sluice_address)
