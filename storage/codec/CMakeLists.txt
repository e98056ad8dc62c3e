find_program(SLUICE_CAPNP capnp REQUIRED)
# sluice_schema(TARGET FILE): compiles a Cap'n Proto schema of this folder into TARGET. Schemas are
# imported, and their headers included, by their path from the project's root.
function(sluice_schema target schema)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${schema})
  add_custom_command(
    OUTPUT ${stem}.c++ ${stem}.h
    COMMAND ${SLUICE_CAPNP} compile -o c++:${PROJECT_BINARY_DIR}
            --src-prefix ${PROJECT_SOURCE_DIR} -I ${PROJECT_SOURCE_DIR}
            ${CMAKE_CURRENT_SOURCE_DIR}/${schema}
    DEPENDS ${schema} ${PROJECT_SOURCE_DIR}/storage/codec/model.capnp
    VERBATIM)
  target_sources(${target} PRIVATE ${stem}.c++ ${stem}.h)
  target_include_directories(${target} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
endfunction()

sluice_library(codec . PUBLIC sluice_model CapnProto::capnp PRIVATE fmt::fmt)
sluice_schema(sluice_codec model.capnp)

# Apart, so that the client library needs neither simdjson nor yaml-cpp.
if(NOT SLUICE_CLIENT_ONLY)
  sluice_library(json json PUBLIC sluice_codec
                 PRIVATE sluice_quota fmt::fmt simdjson::simdjson yaml-cpp)
endif()
