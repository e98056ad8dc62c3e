sluice_library(checkers checkers
  PUBLIC sluice_storage PRIVATE sluice_lifecycle test_stories fmt::fmt)
sluice_library(simulator simulator
  PUBLIC sluice_checkers sluice_service fmt::fmt
  PRIVATE test_faulty_disk test_files test_stories RocksDB::rocksdb-shared ${CMAKE_DL_LIBS})
target_compile_options(sluice_checkers PRIVATE -O1)
target_compile_options(sluice_simulator PRIVATE -O1)

add_executable(simulate program/main.cc)
target_link_libraries(simulate PRIVATE sluice_simulator Threads::Threads)

sluice_test(simulation . sluice_simulator test_builders test_process)
target_compile_definitions(simulation_test PRIVATE SIMULATE_PROGRAM="$<TARGET_FILE:simulate>")
add_dependencies(simulation_test simulate)
