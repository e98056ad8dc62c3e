sluice_test(access . test_secure_server test_builders fmt::fmt)
add_dependencies(access_test sluice)
