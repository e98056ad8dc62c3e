#pragma once

#include <poll.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/http/client.h"
#include "storage/codec/json/value.h"

namespace sluice::bench {

inline constexpr std::string_view kueue_api = "/apis/kueue.x-k8s.io/v1beta2";

// Concurrent requests and watches of the Kubernetes API, for one thread. As in client-go without
// TLS, each takes an idle keep-alive connection or opens another.
class KubeClient {
 public:
  // An error from either is returned by poll(). They may not call the client.
  using OnEvent = std::function<Result<>(const Text& type, const codec::Json& object)>;
  using OnReply = std::function<Result<>(const http::Message& reply)>;

  explicit KubeClient(Address address) : address_(std::move(address)) {}

  // As an informer does. Returns once the objects that exist have been delivered.
  Result<> watch(std::string_view collection, OnEvent on_event);
  Result<> create(std::string_view collection, std::string_view body, OnReply on_reply = expect_ok);
  // A server-side apply of the object's status, with force.
  Result<> apply_status(std::string_view object, std::string_view manager, std::string_view body,
                        OnReply on_reply = expect_ok);
  std::size_t unanswered() const { return unanswered_; }

  // Waits until something arrives or the time is over, and delivers what has arrived. Without a
  // time, a server that stays silent is an error.
  Result<> poll(std::optional<Duration> time_max = {});

  static Result<> expect_ok(const http::Message& reply);

 private:
  struct Connection {
    std::unique_ptr<http::Client> client;
    OnReply on_reply;
    OnEvent on_event;  // Of a watch.
  };

  Result<std::size_t> send(std::string_view request);  // Returns the connection.
  Result<> call(std::string_view request, OnReply on_reply);
  Result<> take_reply(std::size_t index);
  Result<> take_events(Connection& watch);

  Address address_;
  std::vector<Connection> connections_;
  std::vector<pollfd> sockets_;  // Of each connection.
  std::vector<std::size_t> idle_;
  std::size_t unanswered_ = 0;
  bool has_bookmark_ = false;
};

// The condition of that type in an object's status, or null.
const codec::Json* find_condition(const codec::Json& object, std::string_view type);
bool has_true_condition(const codec::Json& object, std::string_view type);
std::string timestamp_of_now();

}  // namespace sluice::bench
