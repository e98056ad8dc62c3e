set(CPACK_GENERATOR DEB TGZ)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME sluice-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
# Whatever the builder's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# The format requires a maintainer. Whoever distributes the package sets this.
set(CPACK_DEBIAN_PACKAGE_MAINTAINER unspecified CACHE STRING "The Maintainer field of the .deb")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "sluice holds units of work, admits them against quota and streams every change.
This package has the server, the command line, the gate for Kubernetes and the C++ client library.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The service reloads with procps' kill, and TLS trusts the system's authorities by default.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ca-certificates, procps")
# For building against the client library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "capnproto, libcapnp-dev, libexpected-dev, libfmt-dev, libssl-dev")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${PROJECT_SOURCE_DIR}/deploy/debian/postinst ${PROJECT_SOURCE_DIR}/deploy/debian/prerm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
