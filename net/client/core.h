#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "net/address/address.h"
#include "net/address/steady_now.h"
#include "net/client/client.h"
#include "net/client/keyring.h"
#include "net/client/socket.h"
#include "net/protocol/requests.h"
#include "net/protocol/responses.h"

namespace sluice::client {

// The client's open calls and the connection that carries them.
//
// Callbacks run only where a response is dispatched and in end_due_calls(). Everything else that
// ends a call uses fail_soon() instead, so no callback sees a change of connection half made.
class Core {
 public:
  using Done = std::function<void(protocol::Response&)>;

  Core(Options options, std::vector<Address> addresses);
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;
  ~Core();

  // Tries each address once, until one is ready. Gives the status nearest to ready that it has
  // heard.
  Result<api::ServerStatus> greet();

  // A watch has `handlers`, and `done` gets its end.
  CallId start(protocol::Request request, Done done, std::optional<Duration> timeout,
               std::shared_ptr<const WatchHandlers> handlers = nullptr);
  void cancel(CallId id);
  void poll(std::optional<Duration> timeout, int descriptor);
  void wake() const;

  Link link() const { return link_; }
  bool is_local() const { return link_ == Link::Connected && has_local_server(); }
  std::optional<Instant> absent_at() const { return absent_at_; }
  const Options& options() const { return options_; }
  const std::string& server() const { return server_; }
  const Error& link_error() const { return link_error_; }

 private:
  enum class State : std::uint8_t {
    Down,      // Until `next_try_`.
    Greeting,  // At most until `next_try_`.
    Ready,
    Leaving,  // The server takes no new work, and still owes answers to transactions.
    Closed,
  };

  struct Call {
    protocol::Request request;  // A watch's follows its position.
    Done done;
    std::shared_ptr<const WatchHandlers> handlers;
    protocol::Resend resend{};
    Instant deadline = Instant::max();
    Instant wait_ends = Instant::max();  // Of a Wait or ClaimNext with a timeout.
    std::unique_ptr<Error> error;        // What it ends with at its deadline.

    bool sent = false;            // The server may have got it, and has not refused it.
    std::uint64_t last_byte = 0;  // Where it ends in this connection's output.
    Revision since{};             // Any change that it made comes after this.
    bool write_failed = false;    // The server will know its outcome only once it has recovered.
    bool cancelled = false;
    bool in_snapshot = false;  // A watch has delivered a part of its snapshot.
    bool started = false;      // A watch has called on_start.

    bool is_write() const { return resend != protocol::Resend::Always; }
    bool is_ordered_write() const { return resend == protocol::Resend::InOrder; }
  };
  using Calls = std::map<std::uint64_t, Call>;

  // Calls, in core.cc.
  void transmit(std::uint64_t id, Call& call);
  void fail_soon(Call& call, Error error);
  void end_call(Calls::iterator call, protocol::Response response);
  void end_due_calls(Instant now);
  Error late(const Call& call) const;
  bool wait_for_input(Instant until, int descriptor);
  void read_responses();
  void dispatch(std::uint64_t id, protocol::Response& response);
  void deliver(Call& watch, const protocol::Response& response);

  // Connections, in reconnect.cc.
  bool has_local_server() const { return address_.is_unix() && !is_of_group_; }
  bool uses_tls() const;
  Error not_ready(const api::ServerStatus& status) const;
  void open();
  Instant check_for_silence();
  void on_welcome(const protocol::Welcome& welcome);
  void carry_over(std::uint64_t id, Call& call, const protocol::Welcome& welcome);
  void leave_if_answered();
  void drop(Error cause);
  void drop_for_errno(int error);

  Options options_;
  std::vector<Address> addresses_;
  std::size_t tries_ = 0;  // Of any address.
  Address address_;        // Of the latest try.
  std::string server_;     // The same, as text.
  Uid client_id_;
  int wake_descriptor_ = -1;
  Keyring keyring_;
  Socket socket_;

  State state_ = State::Down;
  Link link_ = Link::Lost;
  Error link_error_;  // Why the state is not Ready.
  Instant last_try_;
  Instant next_try_;
  std::optional<Instant> absent_at_;
  Duration backoff_{};
  std::uint64_t hello_id_ = 0;
  std::optional<api::ServerStatus> greeted_by_;  // In the latest try.
  bool is_of_group_ = false;

  // With several addresses, a server must keep showing that it is there.
  int late_greetings_ = 0;
  Instant heard_at_;
  std::optional<Instant> pinged_at_;
  std::uint64_t ping_id_ = 0;

  Uid store_id_;
  Revision seen_{};                 // Durable in that store.
  std::uint64_t last_applied_ = 0;  // The highest id known to have been applied.

  Calls calls_;
  std::uint64_t next_id_ = 1;
  Instant first_deadline_ = Instant::max();  // No call's is earlier.
  bool news_ = false;                        // The current poll() has a reason to return.
  bool polling_ = false;
  std::vector<Event> events_;
};

bool is_about_to_serve(const api::ServerStatus& status);

// That long after `start`, where the end of time stands for "never".
Instant after(Instant start, Duration span);

}  // namespace sluice::client
