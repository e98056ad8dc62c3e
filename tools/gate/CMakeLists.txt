foreach(folder cluster jobs webhook controller)
  add_subdirectory(${folder})
endforeach()

# A program of its own, since loading libcurl would slow down each start of `sluice`.
sluice_program(sluice-gate sluice_gate_controller)
# It shares the format of metrics with the server, and must not load RocksDB for that.
target_link_options(sluice-gate PRIVATE LINKER:--as-needed)
