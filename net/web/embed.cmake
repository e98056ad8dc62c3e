# cmake -P embed.cmake OUTPUT FILE...: writes the page_files() of files.h.
set(rows "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 4 ${last})
  cmake_path(GET CMAKE_ARGV${index} FILENAME name)
  file(READ ${CMAKE_ARGV${index}} text)
  string(APPEND rows "    {\"${name}\", R\"page_file(${text})page_file\"sv},\n")
endforeach()
file(WRITE ${CMAKE_ARGV3} "#include \"net/web/files.h\"

std::span<const sluice::web::PageFile> sluice::web::page_files() {
  using namespace std::string_view_literals;
  static constexpr PageFile files[] = {
${rows}  };
  return files;
}
")
