#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "net/loop/stream.h"
#include "net/service/node/replica.h"

namespace sluice::replication {

// Sorts the connections to a node's native port by their first bytes: clients go to the native
// door, and other nodes to whatever their errand names.
class Reception {
 public:
  struct Doors {
    Listener::OnAccept native;
    Listener::OnAccept http;
  };

  // It must not outlive the replica or the doors.
  Reception(Loop& loop, service::Replica& replica, std::string secret, Doors doors);
  Reception(const Reception&) = delete;
  Reception& operator=(const Reception&) = delete;
  ~Reception();

  void accept(std::unique_ptr<Stream> stream);

 private:
  class Visit;

  Loop& loop_;
  service::Replica& replica_;
  std::string secret_;
  Doors doors_;
  std::unordered_map<const Visit*, std::unique_ptr<Visit>> visits_;
};

}  // namespace sluice::replication
