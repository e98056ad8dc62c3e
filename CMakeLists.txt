cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 DESCRIPTION "A durable queue state store" LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)
set(SLUICE_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/toolchain.cmake)
endif()
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

# In the order of the layout: each uses only those before it.
foreach(folder engine storage/codec storage net/address net/loop net/http net/protocol net/client net/service
               net/native net/kube tools examples)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
