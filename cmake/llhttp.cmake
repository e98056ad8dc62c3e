# The target sluice_llhttp. Debian 12 has no libllhttp-dev, but node-llhttp holds the C sources.
# Before version 9, a packaged one may have been built without strict parsing.
pkg_check_modules(libllhttp QUIET IMPORTED_TARGET libllhttp>=9)
if(libllhttp_FOUND)
  add_library(sluice_llhttp ALIAS PkgConfig::libllhttp)
else()
  find_path(LLHTTP_SOURCE_DIR llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_INCLUDE_DIR llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  add_library(sluice_llhttp STATIC
    ${LLHTTP_SOURCE_DIR}/api.c ${LLHTTP_SOURCE_DIR}/http.c ${LLHTTP_SOURCE_DIR}/llhttp.c)
  target_include_directories(sluice_llhttp SYSTEM PUBLIC ${LLHTTP_INCLUDE_DIR})
  # Without it, junk after a chunk passes.
  target_compile_definitions(sluice_llhttp PUBLIC LLHTTP_STRICT_MODE=1)
  target_compile_options(sluice_llhttp PRIVATE -O2)
  set_target_properties(sluice_llhttp PROPERTIES UNITY_BUILD OFF)
endif()
