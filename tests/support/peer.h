#pragma once

#include <stdexcept>
#include <string>

#include "net/protocol/requests.h"
#include "net/protocol/responses.h"
#include "tests/support/connected.h"
#include "tests/support/sockets.h"

namespace sluice::test {

inline std::string frame(std::uint64_t id, const protocol::Request& request) {
  std::string bytes;
  must(protocol::append_request(bytes, id, request));
  return bytes;
}

// Speaks the native protocol directly, with no retries and no checks.
class Peer : public RawSocket {
 public:
  using RawSocket::RawSocket;

  // Events in it last until the next call.
  protocol::ReceivedResponse next_response() {
    for (input_.erase(0, std::exchange(used_, 0));;) {
      auto received = must(protocol::read_response(input_));
      used_ = received.size;
      if (used_ > 0) return received;
      const std::string more = receive();
      if (more.empty()) throw std::runtime_error("the server closed the connection");
      input_ += more;
    }
  }

  // The next response, which must be a T with that id.
  template <class T>
  T next(std::uint64_t id) {
    protocol::ReceivedResponse received = next_response();
    EXPECT_EQ(received.id, id);
    return std::get<T>(std::move(received.response));
  }

  protocol::Welcome greet(const protocol::Hello& hello = {}) {
    send(frame(1, hello));
    return next<protocol::Welcome>(1);
  }

 private:
  std::string input_;
  std::size_t used_ = 0;
};

}  // namespace sluice::test
