sluice_library(web . PUBLIC sluice_kube)

# The page is bundled with its libraries, and compiled in.
file(GLOB app_files CONFIGURE_DEPENDS app/*.css app/*.html app/*.js app/*.jsx app/*/*.js app/*/*.jsx)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle)
set(app ${CMAKE_CURRENT_SOURCE_DIR}/app)
add_custom_command(
  OUTPUT ${bundle}/files.cc
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${SLUICE_NODE_MODULES}
          ${SLUICE_ESBUILD} ${app}/main.jsx ${app}/style.css --outdir=${bundle} --bundle --minify
          --format=esm --jsx=automatic --target=es2020 --log-level=warning
  COMMAND ${CMAKE_COMMAND} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
          ${bundle}/files.cc ${app}/index.html ${bundle}/main.js ${bundle}/style.css
  DEPENDS ${app_files} embed.cmake ${SLUICE_NODE_MODULES}/react-dom/package.json
          ${SLUICE_NODE_MODULES}/chart.js/package.json
  VERBATIM)
target_sources(sluice_web PRIVATE ${bundle}/files.cc)
