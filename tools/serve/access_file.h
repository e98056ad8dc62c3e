#pragma once

#include <functional>
#include <string>

#include "net/service/access/identities.h"
#include "net/tls/files.h"

namespace sluice {

using AccessWarning = std::function<void(const std::string&)>;

// Reads the identities of `serve --access`, as docs/access.md describes them. An error names the
// file, the line and the field. It quotes nothing, since any misplaced word may be a token.
Result<service::Identities> read_identities(const tls::File& file, const AccessWarning& warn);

}  // namespace sluice
