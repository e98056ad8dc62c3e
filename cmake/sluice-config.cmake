# find_package(sluice) defines the target sluice::client.
include(CMakeFindDependencyMacro)
enable_language(C)  # Cap'n Proto's package looks for libatomic with a test that compiles only as C.
find_dependency(CapnProto)
find_dependency(fmt)
find_dependency(OpenSSL 3)
find_dependency(Threads)
find_dependency(tl-expected)
include(${CMAKE_CURRENT_LIST_DIR}/sluice-targets.cmake)
