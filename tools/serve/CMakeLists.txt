sluice_library(serve ".;log"
               PUBLIC sluice_replication sluice_command sluice_service sluice_loop sluice_manifests
               PRIVATE sluice_dispatch sluice_json sluice_lifecycle fmt::fmt Threads::Threads
                       PkgConfig::libuv ${allocator})
if(allocator)
  target_compile_definitions(sluice_serve PRIVATE SLUICE_JEMALLOC)
endif()
