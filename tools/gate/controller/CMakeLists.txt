sluice_library(gate_controller .
  PUBLIC sluice_client sluice_command sluice_gate_cluster sluice_gate_jobs sluice_http
  PRIVATE sluice_gate_webhook fmt::fmt spdlog::spdlog)
# Linking the rest of that folder would bring the store and RocksDB with it.
target_sources(sluice_gate_controller PRIVATE ${PROJECT_SOURCE_DIR}/net/monitor/exposition.cc)
