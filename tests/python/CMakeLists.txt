foreach(source wheel git)
  add_test(NAME python_from_${source} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND python3 -B -m tests.python.install ${source} $<TARGET_FILE:sluice>)
  set_tests_properties(python_from_${source} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
