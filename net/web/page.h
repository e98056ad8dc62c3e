#pragma once

#include <optional>

#include "net/kube/call.h"

// The read-only web page at /ui. Its sources are in app/.
namespace sluice::web {

// One of the page's files, or for / the way to it. These show nothing of the store, so they need no
// credentials; the page then asks for a token.
std::optional<http::Response> find_page_file(const kube::Request& request);

}  // namespace sluice::web
