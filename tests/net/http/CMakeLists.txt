sluice_test(http . sluice_http Threads::Threads)
