add_library(test_main STATIC main.cc)
target_link_libraries(test_main PUBLIC sluice_options GTest::gtest)

sluice_test(main main_test.cc test_process)
