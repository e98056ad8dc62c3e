sluice_test(replication .
  test_faulty_disk test_secure_server test_shortage test_stories sluice_simulator sluice_replication sluice_protocol
  absl::strings)
add_dependencies(replication_test sluice)
# Its tests mostly wait for leases to end, so it starts first, beside the others.
set_tests_properties(replication PROPERTIES COST 1000)
