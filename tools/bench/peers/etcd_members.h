#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tools/bench/child.h"
#include "tools/bench/peers/peer.h"

namespace sluice::bench {

inline constexpr std::size_t etcd_operations_max = 1025;  // In one transaction.

// A new etcd on loopback, with the same settings whoever uses it.
struct EtcdMembers {
  // Returns when each listens.
  static Result<EtcdMembers> start(const PeerSetup& setup);

  std::string urls() const;

  std::vector<std::uint16_t> ports;
  std::vector<std::unique_ptr<Child>> children;
};

}  // namespace sluice::bench
