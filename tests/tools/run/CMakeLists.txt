sluice_end_to_end_tests()
add_test(NAME run_lab COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/lab.sh $<TARGET_FILE:sluice>)
set_tests_properties(run_lab PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
