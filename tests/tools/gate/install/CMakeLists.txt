add_test(NAME gate_install WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
         COMMAND python3 -B -m tests.tools.gate.install ${PROJECT_BINARY_DIR})
# A control plane keeps two cores busy, and this installs sluice three times.
set_tests_properties(gate_install PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2 TIMEOUT 3600)
