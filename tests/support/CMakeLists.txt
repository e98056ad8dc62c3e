add_library(test_builders STATIC builders.cc)
target_link_libraries(test_builders PUBLIC sluice_model)

add_library(test_stories STATIC plain_quota.cc random_story.cc)
target_link_libraries(test_stories PUBLIC test_builders)

add_library(test_files STATIC files.cc temporary_directory.cc)
target_link_libraries(test_files PUBLIC sluice_options)

add_library(test_executor STATIC stepped_executor.cc)
target_link_libraries(test_executor PUBLIC sluice_model)

add_library(test_process STATIC footprint.cc process.cc)
target_link_libraries(test_process PUBLIC test_files PRIVATE Threads::Threads)

add_library(test_server STATIC server.cc)
target_link_libraries(test_server PUBLIC test_process)
target_compile_definitions(test_server PRIVATE
  SLUICE_PROGRAM="$<TARGET_FILE:sluice>" SLUICE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(test_stalling_disk MODULE preload/stalling_disk.cc)
target_link_libraries(test_stalling_disk PRIVATE sluice_options)

add_library(test_shortage STATIC shortage.cc)
target_link_libraries(test_shortage PUBLIC test_server)
target_compile_definitions(test_shortage PRIVATE
  STALLING_DISK_LIBRARY="$<TARGET_FILE:test_stalling_disk>")
add_dependencies(test_shortage test_stalling_disk)

add_library(test_kube_api STATIC kube_api.cc)
target_link_libraries(test_kube_api PUBLIC test_server sluice_http sluice_json PRIVATE fmt::fmt)

add_library(test_sockets STATIC sockets.cc)
target_link_libraries(test_sockets PUBLIC test_files sluice_address Threads::Threads)

add_library(test_faulty_disk STATIC disk/faulty_disk.cc disk/format_1.cc disk/unsynced_changes.cc)
target_link_libraries(test_faulty_disk
  PUBLIC sluice_storage_db PRIVATE test_files RocksDB::rocksdb-shared)

add_library(test_certificates STATIC certificates.cc)
target_link_libraries(test_certificates PUBLIC sluice_tls PRIVATE OpenSSL::Crypto)

add_library(test_secure_server STATIC secure_server.cc)
target_link_libraries(test_secure_server
  PUBLIC test_certificates test_kube_api test_sockets sluice_client PRIVATE fmt::fmt)
