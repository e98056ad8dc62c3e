sluice_library(gate_webhook . PUBLIC sluice_manifests sluice_address
               PRIVATE sluice_gate_jobs sluice_http absl::strings fmt::fmt OpenSSL::Crypto
                       spdlog::spdlog Threads::Threads)
