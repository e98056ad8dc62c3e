#pragma once

#include <poll.h>

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/error.h"
#include "tools/bench/harness/etcd_members.h"

namespace sluice::bench {

// What a peer has answered, all of it durable.
struct PeerReplies {
  std::size_t submits = 0;  // These two count answers.
  std::size_t finishes = 0;
  std::vector<std::size_t> admitted;  // As the subscriber was told.
};

// Another store, running as a child process for as long as this lives, that has been set up to hold
// a queue. It admits units against one quota, the highest priority first. Each submit and each
// finish is a transaction of its own, and is refused if the unit exists or is not admitted.
class Peer {
 public:
  Peer() = default;
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  // These only queue a request.
  virtual void submit(std::size_t index) = 0;
  virtual void finish(std::size_t index) = 0;
  // Sends what is queued, waits for the store, and adds what it says. A refusal is an error.
  virtual Result<> exchange(PeerReplies& replies) = 0;
  // As the store has them. Requires that every request has been answered.
  virtual Result<std::size_t> count_finished() = 0;
  virtual std::string version() const = 0;
};

struct PeerSetup {
  std::string programs;   // Where Debian's packages are unpacked.
  std::string directory;  // New and empty.
  std::size_t quota = 0;
  std::size_t etcd_members = 1;

  Result<EtcdMembers> start_etcd_members() const {
    return EtcdMembers::start(programs + "/usr/bin/etcd", directory, etcd_members);
  }
};

Result<std::unique_ptr<Peer>> start_etcd(const PeerSetup& setup);
Result<std::unique_ptr<Peer>> start_postgresql(const PeerSetup& setup);
Result<std::unique_ptr<Peer>> start_redis(const PeerSetup& setup);

// For the drivers.
std::string unit_body(std::size_t index);  // The template and the payload.
std::size_t leading_number(std::string_view text);
Result<> await_any(std::span<pollfd> sockets);  // Fails if the store has stopped answering.

}  // namespace sluice::bench
