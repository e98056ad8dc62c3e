sluice_end_to_end_tests(test_secure_server fmt::fmt)
target_sources(web_page_test PRIVATE ../replication/etcd_cluster.cc ../replication/network.cc)
