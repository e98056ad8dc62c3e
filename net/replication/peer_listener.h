#pragma once

#include <functional>
#include <memory>
#include <string>
#include <unordered_map>

#include "net/loop/stream.h"
#include "net/service/node/replica.h"

namespace sluice::replication {

// Sorts the connections to a node's native port by their first bytes: clients go to the native
// API, and other nodes to whatever their hello asks for.
class PeerListener {
 public:
  struct Servers {
    Listener::OnAccept native;
    Listener::OnAccept http;
  };

  // It must not outlive the replica or the servers.
  PeerListener(Loop& loop, service::Replica& replica, std::string secret, Servers servers);
  PeerListener(const PeerListener&) = delete;
  PeerListener& operator=(const PeerListener&) = delete;
  ~PeerListener();

  void accept(std::unique_ptr<Stream> stream);

 private:
  class PeerConnection;

  Loop& loop_;
  service::Replica& replica_;
  std::string secret_;
  Servers servers_;
  std::unordered_map<const PeerConnection*, std::unique_ptr<PeerConnection>> connections_;
};

}  // namespace sluice::replication
