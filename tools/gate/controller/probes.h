#pragma once

#include <functional>
#include <string>

#include "net/http/server.h"

namespace sluice::gate {

struct Probes {
  std::function<std::string()> why_not_ready;  // Empty if it is.
  std::function<std::string()> metrics;
};

// For a server of /livez, /healthz, /readyz and /metrics.
http::ServerOptions probe_server(Probes probes);

}  // namespace sluice::gate
