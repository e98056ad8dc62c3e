#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "net/native/outbox.h"
#include "net/native/relay.h"
#include "net/native/server.h"
#include "net/native/subscription.h"
#include "net/protocol/requests.h"

namespace sluice::native {

// One client's connection. When it is over, it has the server forget it.
class Connection final : private Stream::Handler {
 public:
  Connection(Server& server, std::unique_ptr<Stream> stream, bool may_speak_http);

  // Both stop its work, send what is unsent, and close it. Neither destroys it within the call.
  void finish();
  void refuse(Error why);

 private:
  // The flow of bytes, in connection.cc.
  std::size_t on_data(std::string_view bytes) override;
  void on_end() override;
  void on_writable() override;
  void on_closed() override;
  bool takes_requests() const;
  void resume_reading();
  void account_for_input();
  void meet_http();
  void hand_over();
  void handle(std::string_view frame);
  void greet(std::uint64_t id, protocol::Hello hello, std::string_view frame);
  void resume_client(std::uint64_t id, protocol::Resume resume);
  void repeat_answer(const protocol::Unanswered& asked);
  void welcome(std::uint64_t id, bool resumed, std::uint64_t last_applied);
  void send_error(std::uint64_t id, Error error);
  api::ServerStatus status() const;

  // On a follower, in following.cc.
  void relay_hello(std::uint64_t id, std::string_view frame);
  void lose_leader(std::optional<std::uint64_t> hello);
  void take_as_follower(std::uint64_t id, Result<protocol::Request>& request,
                        std::string_view frame);

  // The requests, in requests.cc.
  void take(std::uint64_t id, protocol::Request& request, std::size_t bytes);
  void serve_postponed();
  void serve(std::uint64_t id, protocol::Request& request);
  // Passes the request to Session::call(), unless it is one of those below.
  template <class Request>
  void serve(std::uint64_t id, Request& request);
  void serve(std::uint64_t id, api::GetStatus& request);
  void serve(std::uint64_t id, protocol::Hello& request);
  void serve(std::uint64_t id, api::Transact& request);
  void serve(std::uint64_t id, api::Watch& request);
  void serve(std::uint64_t id, api::Wait& request);
  void serve(std::uint64_t id, api::ClaimNext& request);
  void serve(std::uint64_t id, api::Renew& request);
  void serve(std::uint64_t id, api::WhatIf& request);
  void serve(std::uint64_t id, protocol::Cancel& request);
  // Whether it has taken the request, to serve it when the units that it redefines have been read.
  template <class Request>
  bool put_off(std::uint64_t id, Request& request, std::span<const Transaction> transactions);
  void end_watch(std::uint64_t id, Error why);
  // A reply that sends `convert`'s response. Until then the request adds `Load` to `load_`.
  template <class T, std::size_t Load, class Convert>
  service::Reply<T> reply(std::uint64_t id, Convert convert);

  Server& server_;
  std::unique_ptr<Stream> stream_;
  Outbox outbox_;
  Timer timeout_;  // For the hello, and for the close.
  Timer next_turn_;
  std::optional<Timer> handover_;
  Duration busy_time_{};  // Since it last let the loop go on.

  std::optional<service::Session> session_;  // From the hello until finish().
  std::optional<Relay> relay_;               // Likewise, on a follower.
  std::map<std::uint64_t, Subscription> watches_;
  std::unordered_map<std::uint64_t, service::Ticket> tickets_;
  std::size_t load_ = 0;
  std::uint64_t lead_ = 0;  // Which of this node's leads its hello met.

  // Long reads wait here for their turn, so that the renewals behind them are still read.
  struct Postponed {
    std::uint64_t id = 0;
    protocol::Request request;
    std::size_t bytes = 0;
  };
  std::list<Postponed> postponed_;
  std::size_t postponed_bytes_ = 0;
  std::size_t long_reads_ = 0;  // Under way.

  std::size_t unused_bytes_ = 0;  // That the stream holds for it.
  BufferBudget::Share receiving_;
  bool waiting_ = false;  // For something that must come before the next request.
  bool finished_ = false;
  bool may_speak_http_;
};

api::Receipt to_receipt(service::Receipt receipt, bool with_objects);

}  // namespace sluice::native
