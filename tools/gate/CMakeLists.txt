foreach(folder cluster jobs webhook install controller)
  add_subdirectory(${folder})
endforeach()

# A program of its own, since loading libcurl would slow down each start of `sluice`.
sluice_program(sluice-gate sluice_gate_controller sluice_gate_install)
