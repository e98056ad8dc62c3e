#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/tls/session.h"

namespace sluice::client {

// A connection that never blocks, with its two buffers. Calls that return an int give errno or 0.
class Socket {
 public:
  Socket() = default;
  Socket(const Socket&) = delete;
  Socket& operator=(const Socket&) = delete;
  ~Socket() { close(); }

  // Starts to connect, trying each of resolve()'s ways in turn. Output may be added at once.
  int open(std::vector<std::string> ways);
  // Right after open(). No output leaves before the server has shown that it is `host`.
  void start_tls(const tls::Context& context, const std::string& host,
                 std::string_view protocol = {});
  const std::optional<Error>& tls_failure() const { return tls_failure_; }  // Behind an EPROTO.
  bool is_connecting() const { return connecting_; }
  void close();

  std::string& output() { return output_; }  // To append to.
  // Both count from the opening. With TLS, what is encrypted counts as sent.
  std::uint64_t bytes_queued() const { return bytes_sent_ + output_.size() - output_sent_; }
  std::uint64_t bytes_sent() const { return bytes_sent_; }
  // Sends what the kernel takes. A failure shows in receive(), after the last input.
  void flush();

  pollfd interest() const;
  // To be called when poll() reports anything. The peer's end is ECONNRESET.
  int receive(short events);
  // Starts on a multiple of eight if only multiples of eight are consumed.
  std::string_view input() const {
    return {input_.data() + input_begin_, input_end_ - input_begin_};
  }
  void consume(std::size_t bytes) { input_begin_ += bytes; }

 private:
  int try_next_way(int error);
  std::string_view unsent() const { return std::string_view(output_).substr(output_sent_); }
  bool can_encrypt() const { return tls_->established() && !output_.empty(); }
  std::size_t send_some(std::string_view bytes);
  void count_sent(std::size_t bytes);
  void flush_tls();
  int decrypt(std::size_t arrived);
  void make_room(std::size_t bytes);

  int descriptor_ = -1;
  bool connecting_ = false;
  bool writable_ = true;
  std::vector<std::string> ways_;  // Those not yet tried.

  std::string output_;
  std::size_t output_sent_ = 0;
  std::uint64_t bytes_sent_ = 0;

  std::vector<char> input_;
  std::size_t input_begin_ = 0;
  std::size_t input_end_ = 0;

  std::optional<tls::Session> tls_;
  std::optional<Error> tls_failure_;
  std::string encrypted_;  // And not yet sent.
  std::string decrypted_;  // Kept for its capacity.
};

}  // namespace sluice::client
