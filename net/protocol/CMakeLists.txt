sluice_library(protocol . PUBLIC sluice_codec PRIVATE fmt::fmt)
sluice_schema(sluice_protocol protocol.capnp)
