add_subdirectory(messages)
sluice_library(rest . PUBLIC sluice_kube PRIVATE sluice_admission sluice_messages sluice_patch OpenSSL::Crypto fmt::fmt)
