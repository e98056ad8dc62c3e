sluice_library(messages . PUBLIC sluice_json)
