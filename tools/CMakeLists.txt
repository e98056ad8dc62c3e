add_executable(sluice main.cc)
set_target_properties(sluice PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(sluice PRIVATE SLUICE_VERSION="${PROJECT_VERSION}")

# It saves the server a sixth of its CPU time. Sanitizers bring their own allocator.
if(NOT SLUICE_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(sluice PRIVATE PkgConfig::jemalloc)
endif()

add_subdirectory(command)
target_link_libraries(sluice PRIVATE sluice_command)

# Each folder of commands is a library, and has a line in main.cc.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
  cmake_path(GET list PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  if(NOT name STREQUAL command)
    add_subdirectory(${name})
    target_link_libraries(sluice PRIVATE sluice_${name})
  endif()
endforeach()
