#pragma once

#include <atomic>
#include <cstddef>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

#include "tests/support/temporary_directory.h"

namespace sluice::test {

// A blocking connection with no protocol. It throws if it cannot connect or waits for a minute.
class RawSocket {
 public:
  explicit RawSocket(const std::string& address);
  RawSocket(const RawSocket&) = delete;
  RawSocket& operator=(const RawSocket&) = delete;
  ~RawSocket();

  int descriptor() const { return descriptor_; }

  bool send(std::string_view bytes) const;  // False if the peer has gone.
  std::string receive() const;              // Some bytes, or none at the end.
  std::string receive_all() const;

 private:
  int descriptor_ = -1;
};

// Carries one connection at a time from a Unix socket of its own to a server, and breaks it on cue.
class Proxy {
 public:
  explicit Proxy(std::string server);
  Proxy(const Proxy&) = delete;
  Proxy& operator=(const Proxy&) = delete;
  ~Proxy();

  std::string address() const { return "unix:" + directory_ / "proxy"; }
  void redirect(std::string server);  // For later connections.

  // Each passes that many more bytes in its direction, then cuts the connection once.
  void cut_requests_after(long bytes) { requests_left_ = bytes; }
  void cut_responses_after(long bytes) { responses_left_ = bytes; }
  int cuts() const { return cuts_; }

 private:
  void serve();
  bool pass(int from, int to, std::atomic<long>& left);

  TemporaryDirectory directory_;
  int listener_ = -1;
  std::mutex mutex_;
  std::string server_;
  std::atomic<long> requests_left_ = -1;  // Negative means no cut.
  std::atomic<long> responses_left_ = -1;
  std::atomic<int> cuts_ = 0;
  std::thread thread_;
};

}  // namespace sluice::test
