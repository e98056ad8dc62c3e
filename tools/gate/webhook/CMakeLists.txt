sluice_library(gate_webhook . PUBLIC sluice_gate_jobs sluice_address
               PRIVATE sluice_http absl::strings fmt::fmt OpenSSL::Crypto
                       spdlog::spdlog Threads::Threads)
