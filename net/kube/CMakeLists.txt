add_subdirectory(patch)
sluice_library(kube . PUBLIC sluice_cluster sluice_http sluice_service sluice_json PRIVATE sluice_patch fmt::fmt)
set_source_files_properties(discovery.cc PROPERTIES
  COMPILE_DEFINITIONS SLUICE_VERSION="${PROJECT_VERSION}")

# The web page's files, as rows of page.cc's table.
file(GLOB page_files CONFIGURE_DEPENDS page/*.css page/*.html page/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(rows "")
foreach(page_file ${page_files})
  cmake_path(GET page_file FILENAME name)
  file(READ ${page_file} text)
  string(APPEND rows "{\"${name}\", R\"page_file(${text})page_file\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@rows@" @ONLY)
