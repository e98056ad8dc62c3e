foreach(name shortest_first approval_check)
  add_executable(example_${name} controllers/${name}.cc)
  target_link_libraries(example_${name} PRIVATE sluice::client)
endforeach()
