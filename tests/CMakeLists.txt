find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)

sluice_precompile(sluice_test_precompiled <gmock/gmock.h> <gtest/gtest.h>)
target_compile_options(sluice_test_precompiled PRIVATE -O0)
target_link_libraries(sluice_test_precompiled PRIVATE GTest::gmock)

# sluice_end_to_end_tests(targets...): each file NAME_test.cc of the folder as a program that tests
# the real `sluice`, so that they can run side by side.
function(sluice_end_to_end_tests)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  file(GLOB files CONFIGURE_DEPENDS *_test.cc)
  foreach(file ${files})
    string(REGEX REPLACE ".*/(.*)_test.cc" "${folder}_\\1" name ${file})
    string(REPLACE ${folder}_${folder} ${folder} name ${name})
    sluice_test(${name} ${file} test_server test_kube_api test_builders sluice_client
                nlohmann_json::nlohmann_json ${ARGN})
    add_dependencies(${name}_test sluice)
  endforeach()
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt */*/*/CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
