sluice_library(model model PUBLIC tl::expected PRIVATE fmt::fmt)
