#pragma once

#include "engine/model/time.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {

// Takes units through their lifecycles for that long, with as many under way as the quota fits,
// and returns the lifecycles per second. Before that, it makes the peer show that it keeps to the
// quota and to the order of priority. A wrong count is an error.
Result<double> run_job(Peer& peer, std::size_t quota, Duration duration);

}  // namespace sluice::bench
