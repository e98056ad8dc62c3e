sluice_library(bench_harness harness
  PUBLIC sluice_client sluice_command sluice_http sluice_json fmt::fmt)
sluice_library(bench_scenarios scenarios PUBLIC sluice_bench_harness PRIVATE sluice_protocol)
sluice_library(bench_heavy heavy PUBLIC sluice_bench_scenarios)

sluice_program(sluice-bench sluice_bench_heavy)
add_dependencies(sluice-bench sluice)

# Without the other stores' client libraries, only the command `peers` is missing.
pkg_check_modules(peer_clients QUIET IMPORTED_TARGET hiredis libpq)
if(peer_clients_FOUND)
  sluice_library(bench_peers peers
    PRIVATE sluice_bench_scenarios sluice_replication PkgConfig::peer_clients)
  target_link_libraries(sluice-bench PRIVATE sluice_bench_peers)
  target_compile_definitions(sluice-bench PRIVATE SLUICE_BENCH_PEERS)
endif()
