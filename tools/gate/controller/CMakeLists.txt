sluice_library(gate_controller .
  PUBLIC sluice_client sluice_command sluice_gate_cluster sluice_gate_jobs sluice_http
  PRIVATE sluice_exposition sluice_gate_install sluice_gate_webhook fmt::fmt spdlog::spdlog)
