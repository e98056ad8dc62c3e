add_test(NAME gate_stories WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND python3 -B -m tests.tools.gate.stories ${PROJECT_BINARY_DIR})
# A control plane keeps two cores busy, and these are dozens of tests in one.
set_tests_properties(gate_stories PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2 TIMEOUT 3600)
