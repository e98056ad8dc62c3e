sluice_library(gate_controller .
  PUBLIC sluice_client sluice_command sluice_gate_cluster sluice_gate_jobs sluice_http
  PRIVATE sluice_gate_webhook sluice_monitor fmt::fmt spdlog::spdlog)
