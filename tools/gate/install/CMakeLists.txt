sluice_library(gate_install . PUBLIC sluice_client sluice_command sluice_gate_cluster sluice_gate_jobs
               PRIVATE sluice_gate_webhook absl::strings fmt::fmt spdlog::spdlog)
