add_library(test_builders STATIC builders.cc)
target_link_libraries(test_builders PUBLIC sluice_model)
