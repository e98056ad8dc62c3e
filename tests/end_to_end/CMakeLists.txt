# Each file NAME_test.cc is the program end_to_end_NAME_test, so that they can run side by side.
file(GLOB stories CONFIGURE_DEPENDS *_test.cc)
foreach(story ${stories})
  string(REGEX REPLACE ".*/(.*)_test.cc" "end_to_end_\\1" name ${story})
  sluice_test(${name} ${story} test_server test_kube_api test_builders nlohmann_json::nlohmann_json
              sluice_client)
  add_dependencies(${name}_test sluice)
endforeach()
target_link_libraries(end_to_end_page_test PRIVATE test_secure_server)
