#pragma once

#include "net/service/access/identities.h"
#include "net/tls/files.h"

namespace sluice {

// Reads the identities of `serve --access`, as docs/access.md describes them. An error names the
// file, the line and the field. It quotes nothing, since any misplaced word may be a token.
Result<service::Identities> read_identities(const tls::File& file);

}  // namespace sluice
