sluice_library(rest . PUBLIC sluice_kube PRIVATE fmt::fmt)
