sluice_library(serve . PUBLIC sluice_cluster sluice_command sluice_service sluice_loop sluice_manifests
               PRIVATE sluice_kube sluice_monitor sluice_native sluice_json spdlog::spdlog fmt::fmt Threads::Threads)
