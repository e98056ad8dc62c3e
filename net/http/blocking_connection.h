#pragma once

#include <stop_token>
#include <string_view>

#include "engine/model/time.h"
#include "net/address/address.h"
#include "net/client/keyring.h"
#include "net/client/socket.h"

namespace sluice::http {

// An outbound connection for a thread that may block. It knows no protocol. An error closes it and
// has the bare cause: Timeout if nothing has moved for the given time, else Unavailable. A stop
// request ends any wait within a tenth of a second, except one for a host's name.
class BlockingConnection {
 public:
  explicit BlockingConnection(std::stop_token stop) : stop_(std::move(stop)) {}

  // Starts to connect, with TLS if `tls` is not null. The files are read each time, so they can be
  // renewed. `protocol` is for ALPN.
  Result<> open(const Address& address, const client::Credentials* tls,
                std::string_view protocol = {});
  void close();
  bool is_open() const { return open_; }

  void write(std::string_view bytes) { socket_.output() += bytes; }
  Result<> await_sent(Duration timeout);   // Until it is connected and has sent what was written.
  Result<> await_input(Duration timeout);  // It sends meanwhile.

  // For a caller that polls several: send, wait for interest(), and then receive.
  void send() { socket_.flush(); }
  pollfd interest() const { return socket_.interest(); }
  Result<> receive(short events);

  std::string_view input() const { return socket_.input(); }
  void consume(std::size_t bytes) { socket_.consume(bytes); }
  std::uint64_t bytes_sent() const { return bytes_sent_ + socket_.bytes_sent(); }  // Ever.

 private:
  Result<> await_event(short events, Duration timeout);
  tl::unexpected<Error> broken(std::string cause, Code code = Code::Unavailable);

  std::stop_token stop_;
  client::Keyring keyring_;
  client::Socket socket_;
  std::uint64_t bytes_sent_ = 0;  // On earlier connections.
  bool open_ = false;
};

}  // namespace sluice::http
