#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tools/bench/harness/child.h"

namespace sluice::bench {

inline constexpr std::size_t etcd_operations_max = 1025;  // In one transaction.

// A new etcd on loopback, with the same settings whoever uses it.
struct EtcdMembers {
  // Returns when each listens. A `program` without a slash is looked up in PATH.
  static Result<EtcdMembers> start(const std::string& program, const std::string& directory,
                                   std::size_t count);

  std::string urls() const;

  std::vector<std::uint16_t> ports;
  std::vector<std::unique_ptr<Child>> children;
};

}  // namespace sluice::bench
