#pragma once

#include <poll.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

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
  void close();

  std::string& output() { return output_; }  // To append to.
  // Both count from the opening.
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
  void make_room();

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
};

}  // namespace sluice::client
