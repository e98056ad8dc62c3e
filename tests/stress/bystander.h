#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <future>
#include <string>
#include <vector>

#include "tests/stress/scale.h"
#include "tests/support/kube_api.h"
#include "tests/support/peer.h"

namespace sluice::test {

// A well-behaved client on a thread of its own. In each round it creates a unit through the native
// API, deletes it over HTTP, and sees that on its watch.
class Bystander {
 public:
  explicit Bystander(const KubeServer& server);
  Bystander(const Bystander&) = delete;
  Bystander& operator=(const Bystander&) = delete;
  ~Bystander();  // Fails the test if any round failed, and prints how long the rounds took.

  void await_rounds(std::size_t count);  // That many more.

 private:
  using Times = std::vector<std::chrono::steady_clock::duration>;
  Times play(const KubeServer& server);

  std::size_t rounds_alone_ = sized(1, 200);
  std::atomic<std::size_t> rounds_ = 0;
  std::atomic<bool> leaving_ = false;
  std::future<Times> times_;
};

// A server with a cap on its memory, and a bystander that must be served throughout the test.
class WithBystander : public testing::Test {
 public:
  WithBystander();
  ~WithBystander() override;

  // Lets this process open that many connections. False if the hard limit is too low.
  static bool allow_connections(std::size_t count);

  Peer& greeted_peer();  // These three last as long as the test.
  http::Client& http_peer();
  Peer& silent_peer() { return peers.emplace_back(server.address()); }

  void expect_peak_memory_below(std::size_t mib);

  KubeServer server;
  client::Client admin = connect_to(server.address());
  std::deque<Peer> peers;
  std::vector<std::unique_ptr<http::Client>> http_peers;
  Bystander bystander{server};
};

// A unit with a payload that the store cannot compress.
UnitBuilder heavy_unit(std::string_view name, std::size_t bytes);

bool has_input(int descriptor, std::chrono::milliseconds within = {});

}  // namespace sluice::test
