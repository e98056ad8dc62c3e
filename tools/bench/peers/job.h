#pragma once

#include "engine/model/time.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {

// Takes units through their lifecycles for that long, with `under_way` between their submit and
// their finish, and returns the lifecycles per second. Before that, it makes the peer show that it
// keeps to the quota and to the order of priority. A wrong count is an error.
Result<double> run_job(Peer& peer, std::size_t quota, std::size_t under_way, Duration duration);

}  // namespace sluice::bench
