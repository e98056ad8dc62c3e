sluice_library(patch . PUBLIC sluice_json PRIVATE fmt::fmt)
target_include_directories(sluice_patch SYSTEM PRIVATE ${protozero_headers})
