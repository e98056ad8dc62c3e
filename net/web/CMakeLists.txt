sluice_library(web . PUBLIC sluice_kube)
target_include_directories(sluice_web PRIVATE ${PROJECT_BINARY_DIR})

# The web page's files, as rows of page.cc's table.
file(GLOB page_files CONFIGURE_DEPENDS files/*.css files/*.html files/*.js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page_files})
set(rows "")
foreach(page_file ${page_files})
  cmake_path(GET page_file FILENAME name)
  file(READ ${page_file} text)
  string(APPEND rows "{\"${name}\", R\"page_file(${text})page_file\"},\n")
endforeach()
file(CONFIGURE OUTPUT page_files.inc CONTENT "@rows@" @ONLY)
