#pragma once

#include <optional>

#include "net/kube/call.h"

// The read-only web page at /ui. Its files are in page/.
namespace sluice::kube {

// These show nothing of the store, so they need no credentials; the page then asks for a token.
std::optional<http::Response> find_page_file(const Request& request);

bool is_page_overview(const Request& request);
void serve_page_overview(service::Session& session, http::Responder& responder,
                         const Request& request);

}  // namespace sluice::kube
