cmake_minimum_required(VERSION 3.25)
project(sluice VERSION 0.1.0 DESCRIPTION "A durable queue state store" LANGUAGES CXX)

include(CMakeDependentOption)
cmake_dependent_option(SLUICE_CLIENT_ONLY "As a subproject, build only sluice::client" ON
                       "NOT PROJECT_IS_TOP_LEVEL" OFF)
set(SLUICE_SANITIZE "" CACHE STRING "A value for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  include(cmake/toolchain.cmake)
endif()
include(cmake/targets.cmake)
include(cmake/dependencies.cmake)

# The client library. Each folder uses only those before it, here and below.
add_subdirectory(engine)
add_subdirectory(storage/codec)
add_subdirectory(net/address)
add_subdirectory(net/tls)
add_subdirectory(net/protocol)
add_subdirectory(net/client)
if(SLUICE_CLIENT_ONLY)
  return()
endif()

add_subdirectory(storage)
add_subdirectory(net/loop)
add_subdirectory(net/http)
add_subdirectory(net/service)
add_subdirectory(net/native)
add_subdirectory(net/kube)
add_subdirectory(tools)
add_subdirectory(examples)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
  include(cmake/package.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
