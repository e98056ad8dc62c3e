#pragma once

#include <stop_token>
#include <string_view>

#include "engine/model/time.h"
#include "net/address/address.h"
#include "net/address/steady_now.h"
#include "net/client/keyring.h"
#include "net/client/socket.h"

// Waiting, for the threads of this folder. A stop request ends any wait within a tenth of a second,
// except one for a host's name.
namespace sluice::replication {

void pause(Duration time, const std::stop_token& stop);

// A connection with blocking calls. An error closes it, and is Unavailable with the bare cause.
class Wire {
 public:
  explicit Wire(std::stop_token stop) : stop_(std::move(stop)) {}

  // With TLS if `tls` is not null. The files are read each time, so they can be renewed.
  Result<> open(const Address& address, const client::Credentials* tls);
  void close();
  bool is_open() const { return open_; }

  void write(std::string_view bytes) { socket_.output() += bytes; }
  // Sends what was written, and returns when there is more input. It fails if nothing moves for
  // that long.
  Result<> await_input(Duration timeout);

  // For a caller that polls several: send, wait for interest(), and then receive.
  void send() { socket_.flush(); }
  pollfd interest() const { return socket_.interest(); }
  Result<> receive(short events);

  std::string_view input() const { return socket_.input(); }
  void consume(std::size_t bytes) { socket_.consume(bytes); }
  std::uint64_t bytes_sent() const { return bytes_sent_ + socket_.bytes_sent(); }  // Ever.

 private:
  tl::unexpected<Error> broken(std::string cause);

  std::stop_token stop_;
  client::Keyring keyring_;
  client::Socket socket_;
  std::uint64_t bytes_sent_ = 0;  // On earlier connections.
  bool open_ = false;
};

}  // namespace sluice::replication
