#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "engine/model/error.h"

struct nghttp2_session;

namespace sluice::bench {

// Concurrent gRPC calls on one connection without TLS. It is nghttp2 and gRPC's five bytes of
// framing, which takes less of the processor from the server than gRPC's own library would.
class GrpcChannel {
 public:
  // An error ends the exchange that is under way.
  using OnMessage = std::function<Result<>(std::string_view message)>;

  static Result<std::unique_ptr<GrpcChannel>> connect(std::uint16_t port);  // On 127.0.0.1.
  GrpcChannel(const GrpcChannel&) = delete;
  GrpcChannel& operator=(const GrpcChannel&) = delete;
  ~GrpcChannel();

  // Queues a call with one request. `method` is as "/package.Service/Method". A stream stays open
  // for any number of responses.
  enum class Shape : std::uint8_t { Unary, Stream };
  void call(std::string_view method, std::string_view request, OnMessage on_message,
            Shape shape = Shape::Unary);

  // Sends what is queued, waits for the server, and delivers its messages. A call that ends
  // without one, or with a status other than OK, is an error.
  Result<> exchange();

 private:
  struct Call {
    std::string unsent;
    std::string received;
    OnMessage on_message;
    Shape shape = Shape::Unary;
    bool answered = false;
  };
  struct Callbacks;

  explicit GrpcChannel(int descriptor);

  Result<> flush();
  void note(Result<> result);

  int descriptor_;
  nghttp2_session* session_ = nullptr;
  std::unordered_map<std::int32_t, Call> calls_;  // By stream.
  std::string input_;
  std::string output_;
  Result<> result_;
};

}  // namespace sluice::bench
