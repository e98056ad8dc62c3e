#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "engine/model/filter.h"
#include "tools/bench/harness/server.h"

namespace sluice::bench {

// What one subscriber asks for, and must then see in order: three events for each of its units.
struct EventCount {
  Filter filter;
  std::size_t units = 0;

  // Fails for an event that is out of order, or that follows a gap if there is no filter.
  Result<> count(Revision revision, Kind kind, Cause cause);
  bool complete() const { return finished >= units; }
  Result<> check() const;

  Revision last{};
  std::size_t events = 0;
  std::size_t created = 0;
  std::size_t admitted = 0;
  std::size_t finished = 0;
};

// Subscribers that all live on the thread that calls follow(). They speak the protocol directly,
// since a client blocks on its own connection, and a thousand threads would measure the kernel's
// scheduler.
class SubscriberPool {
 public:
  // Returns when all have started. They take the connections in turn, and `counts` must stay.
  static Result<std::unique_ptr<SubscriberPool>> start(const Server& server,
                                                       std::vector<EventCount>& counts,
                                                       std::size_t connections);
  SubscriberPool(const SubscriberPool&) = delete;
  SubscriberPool& operator=(const SubscriberPool&) = delete;
  ~SubscriberPool();

  // Until every count is complete, or the server has gone.
  Result<> follow();

 private:
  struct Connection {
    int descriptor = -1;
    std::string partial;  // The start of a response.
  };

  explicit SubscriberPool(std::vector<EventCount>& counts);

  Result<> subscribe(const Server& server, std::size_t connections);
  Result<> read_some();
  Result<> read(Connection& connection);
  Result<std::size_t> take_responses(std::string_view bytes);

  std::vector<EventCount>& counts_;
  std::vector<Connection> connections_;
  std::string input_;
  int epoll_;
  std::size_t started_ = 0;
  std::size_t incomplete_;
};

}  // namespace sluice::bench
