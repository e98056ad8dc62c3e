#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "net/http/blocking_connection.h"

struct nghttp2_session;

namespace sluice::replication {

struct GrpcCall {
  std::string_view method;  // As "/package.Service/Method".
  std::string_view request;
  std::string_view token;  // etcd's, if not empty.
  bool is_stream = false;  // If so the request stays open, and any number of messages may come.

  // These may not call the channel. A call that is no stream and ends without a message has failed.
  // The error is Unavailable, with the server's text.
  std::function<void(std::string_view message)> on_message;
  std::function<void(const Result<>& status)> on_end;
};

// Concurrent gRPC calls to a member of etcd on one connection, for one thread at a time. Errors are
// the connection's. Any of them closes it, which drops the open calls without their on_end.
class GrpcChannel {
 public:
  explicit GrpcChannel(std::stop_token stop) : connection_(std::move(stop)) {}
  GrpcChannel(const GrpcChannel&) = delete;
  GrpcChannel& operator=(const GrpcChannel&) = delete;
  ~GrpcChannel() { close(); }

  Result<> open(const Address& address, const client::Credentials* tls);  // Does not wait.
  void close();
  // Takes in what has arrived, and says whether the server still accepts calls.
  bool is_usable();

  void start(GrpcCall call);  // Only queues it, with copies of its texts. Requires an open channel.
  std::size_t open_calls() const { return calls_.size(); }
  // Sends what is queued, waits until something arrives, and delivers it.
  Result<> exchange(Duration timeout);

  // For a caller that polls more: send, wait for interest(), and then receive.
  Result<> send();
  pollfd interest() const { return connection_.interest(); }
  Result<> receive(short events);

  std::uint64_t bytes_sent() const { return connection_.bytes_sent(); }  // Ever.

 private:
  struct OpenCall {
    std::string request;  // With its prefix.
    std::size_t request_sent = 0;
    bool is_stream = false;
    std::function<void(std::string_view)> on_message;
    std::function<void(const Result<>&)> on_end;
    std::string received;
    bool is_answered = false;
    std::string http_status;
    std::string grpc_status;
    std::string grpc_message;

    Result<> status() const;
  };
  struct Callbacks;

  Result<> write_frames();
  Result<> read_frames(const Result<>& arrived);
  tl::unexpected<Error> broken(Error cause);

  http::BlockingConnection connection_;
  nghttp2_session* session_ = nullptr;
  std::string_view scheme_;
  std::string authority_;
  std::uint64_t sent_before_ = 0;  // On earlier connections.
  bool has_heard_ = false;
  std::unordered_map<std::int32_t, OpenCall> calls_;  // By stream.
};

}  // namespace sluice::replication
