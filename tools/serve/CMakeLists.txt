sluice_library(serve . PUBLIC sluice_command sluice_service sluice_loop
               PRIVATE sluice_kube sluice_native sluice_json spdlog::spdlog fmt::fmt Threads::Threads)
