#pragma once

#include "net/kube/handlers.h"

// /ui/overview, the one route that only the web page uses. app/server.js has its types.
namespace sluice::web {

bool asks_for_overview(const kube::Request& request);
void serve_overview(const kube::Connection& connection, const kube::Request& request);

}  // namespace sluice::web
