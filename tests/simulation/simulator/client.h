#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "tests/simulation/simulator/context.h"
#include "tests/simulation/simulator/workload.h"

namespace sluice::test {

// A native client and its session in the server, without the bytes between them. It pipelines
// requests, and after a broken connection resumes as docs/protocol.md says.
class SimulatedClient {
 public:
  SimulatedClient(Context& context, Uid id) : context_(context), id_(id) {}

  // Connects anew if it has to and can. True if it may send.
  bool stay_connected();
  void send(Asked asked);

  void hang_up();      // The server may not notice.
  void lose_server();  // Call it before the service is destroyed.
  void give_up() { open_.clear(); }

 private:
  enum class Link : std::uint8_t { Down, Resuming, Up, Leaving };
  struct Open {
    std::size_t request = 0;  // Its index in the history.
    Revision since{};         // The store's head when it was last sent.
  };

  void connect();
  void resume(const Result<std::vector<storage::ClientTransaction>>& applied);
  void transmit(std::uint64_t sequence);
  template <class T>
  service::Reply<T> reply_to(std::uint64_t sequence);
  void hear(std::uint64_t sequence, Result<Reply> answer);
  void conclude(std::uint64_t sequence, Result<Reply> answer);
  void end_attempts(Ending ending);
  Request& request(std::uint64_t sequence);

  Context& context_;
  Uid id_;
  Link link_ = Link::Down;
  std::uint64_t connection_ = 0;  // Replies to an earlier one are lost.
  std::unique_ptr<service::Session> session_;
  std::unique_ptr<service::Session> half_open_;
  std::uint64_t last_sequence_ = 0;
  std::map<std::uint64_t, Open> open_;
};

}  // namespace sluice::test
