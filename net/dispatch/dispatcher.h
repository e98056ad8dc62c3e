#pragma once

#include "net/http/server.h"
#include "net/monitor/monitor.h"
#include "net/replication/upstream.h"
#include "net/service/service.h"

namespace sluice::dispatch {

// For the server of --http. It identifies each request's client, and passes the request to the
// Kubernetes API, sluice's own routes, the web page, the monitor or the group's leader. Only a node
// of a group has an upstream. The server must not outlive what is given here.
http::ServerOptions handlers(Loop& loop, service::Service& service, monitor::Monitor& monitor,
                             replication::Upstream* upstream);

}  // namespace sluice::dispatch
