foreach(name commands links)
  add_test(NAME docs_${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
           COMMAND python3 -B -m unittest tests.docs.${name}_test)
endforeach()
set_tests_properties(docs_commands PROPERTIES ENVIRONMENT TESTED_SLUICE=$<TARGET_FILE:sluice>)
