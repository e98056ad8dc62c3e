#pragma once

#include "tools/bench/scenarios/lifecycle.h"

namespace sluice::bench {

// The lifecycles as a Kubernetes controller drives them: a POST, the admission seen on a watch, and
// a server-side apply of the condition Finished. `address` is the server's HOST:PORT.
Result<> drive_over_http(const std::string& address, const LifecycleLoad& load,
                         Samples& admission_micros);

}  // namespace sluice::bench
