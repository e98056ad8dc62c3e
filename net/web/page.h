#pragma once

#include <optional>

#include "net/kube/call.h"

// The read-only web page at /ui. Its files are in files/.
namespace sluice::web {

// These show nothing of the store, so they need no credentials; the page then asks for a token.
std::optional<http::Response> find_page_file(const kube::Request& request);

bool is_page_overview(const kube::Request& request);
void serve_page_overview(service::Session& session, http::Responder& responder,
                         const kube::Request& request);

}  // namespace sluice::web
