foreach(name shortest_first approval_check)
  add_executable(example_${name} controllers/${name}.cc)
  target_link_libraries(example_${name} PRIVATE sluice::client)
endforeach()

# client/ is a project of its own; this keeps its source compiling and linted.
add_executable(example_run_one client/run_one.cc)
target_link_libraries(example_run_one PRIVATE sluice::client)
