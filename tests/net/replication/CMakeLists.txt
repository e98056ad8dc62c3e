sluice_test(group .
  test_secure_server test_shortage test_stories sluice_simulator sluice_replication sluice_protocol)
add_dependencies(group_test sluice)
# Its tests mostly wait for leases to end, so it starts first, beside the others.
set_tests_properties(group PROPERTIES COST 1000)
