#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "engine/model/check.h"
#include "net/client/core.h"

namespace sluice::client {
namespace {

constexpr Duration backoff_min = std::chrono::milliseconds(5);
// Short, since a claim has only one lease after a restart in which to be renewed.
constexpr Duration backoff_max = std::chrono::milliseconds(250);

// With several addresses. The first grows with each server that is late, since a resumption may
// take long. Together the other two are about as long as a group takes to replace its leader.
constexpr Duration greeting_timeout = std::chrono::seconds(1);
constexpr Duration silence_before_ping = std::chrono::seconds(1);
constexpr Duration ping_timeout = std::chrono::seconds(2);

int readiness_of(const std::optional<api::ServerStatus>& status) {
  if (!status) return 0;
  return is_about_to_serve(*status) ? 2 : 1;
}

}  // namespace

bool is_about_to_serve(const api::ServerStatus& status) {
  return status.state == api::ServerState::Starting || status.state == api::ServerState::Electing;
}

Result<api::ServerStatus> Core::greet() {
  if (wake_descriptor_ < 0) return fail(Code::Io, "cannot connect: too many files are open");
  std::optional<api::ServerStatus> best;
  Error its_error;
  for (std::size_t tried = 0; tried < addresses_.size(); ++tried) {
    open();
    while (state_ == State::Greeting) poll({}, -1);
    if (greeted_by_ && greeted_by_->state == api::ServerState::Ready) return *greeted_by_;
    if (link_error_.code == Code::Unauthenticated) return tl::unexpected(link_error_);
    if (tried > 0 && readiness_of(greeted_by_) <= readiness_of(best)) continue;
    best = greeted_by_;
    its_error = link_error_;
  }
  link_error_ = its_error;
  if (!best) return tl::unexpected(link_error_);
  return *best;
}

bool Core::uses_tls() const {
  return !address_.is_unix() && (!is_loopback(address_) || options_.credentials != Credentials{});
}

void Core::open() {
  state_ = State::Greeting;
  last_try_ = steady_now();
  const Duration timeout = greeting_timeout * (4 + late_greetings_) / 4;
  next_try_ = after(
      last_try_, addresses_.size() == 1 ? options_.timeout : std::min(options_.timeout, timeout));
  greeted_by_.reset();
  address_ = addresses_[tries_++ % addresses_.size()];
  server_ = to_string(address_);

  auto ways = check_default_directory(address_, false).and_then([&] { return resolve(address_); });
  if (!ways && ways.error().code == Code::NotFound) return drop_for_errno(ENOENT);
  if (!ways) return drop(ways.error());
  if (const int error = socket_.open(*std::move(ways))) return drop_for_errno(error);
  if (uses_tls()) {
    if (const Result<> read = keyring_.refresh(options_.credentials); !read)
      return drop(read.error());
    socket_.start_tls(keyring_.context(), address_.host);
  }

  protocol::Resume resume{store_id_, seen_};
  for (const auto& [id, call] : calls_) {
    if (!call.sent || !call.is_write()) continue;
    const auto* transact = std::get_if<api::Transact>(&call.request);
    resume.unanswered.push_back({id, transact == nullptr || transact->return_objects});
    resume.since = std::min(resume.since, call.since);
  }
  protocol::Hello hello{.client = client_id_, .token = keyring_.token()};
  if (!resume.unanswered.empty()) hello.resume = std::move(resume);
  hello_id_ = next_id_++;
  if (const auto added = protocol::append_request(socket_.output(), hello_id_, hello); !added) {
    drop(added.error());
  }
}

// Pings a silent server, and returns when to look again: after a ping, when to give up.
Instant Core::check_for_silence() {
  const bool connected = state_ == State::Ready || state_ == State::Leaving;
  if (addresses_.size() == 1 || !connected || calls_.empty()) return Instant::max();
  if (!pinged_at_) {
    if (steady_now() < heard_at_ + silence_before_ping) return heard_at_ + silence_before_ping;
    ping_id_ = next_id_++;
    SLUICE_CHECK(protocol::append_request(socket_.output(), ping_id_, api::GetStatus{}));
    pinged_at_ = steady_now();
  }
  return *pinged_at_ + ping_timeout;
}

Error Core::not_ready(const api::ServerStatus& status) const {
  return {Code::Unavailable,
          fmt::format("the server at {} is not ready: {}", server_, status.reason)};
}

void Core::on_welcome(const protocol::Welcome& welcome) {
  greeted_by_ = welcome.status;
  is_of_group_ = welcome.status.role != api::ServerRole::Alone;
  if (welcome.status.state != api::ServerState::Ready) {
    if (has_local_server()) absent_at_ = last_try_;
    return drop(not_ready(welcome.status));
  }

  state_ = State::Ready;
  link_ = Link::Connected;
  news_ = true;
  backoff_ = {};
  late_greetings_ = 0;
  seen_ = welcome.status.head;
  last_applied_ = std::max(last_applied_, welcome.last_applied);
  for (auto& [id, call] : calls_) {
    if (!call.error) carry_over(id, call, welcome);
  }
  store_id_ = welcome.status.store_id;
}

// Sends a call on the new connection, if that is safe. Those that were applied have been answered.
void Core::carry_over(std::uint64_t id, Call& call, const protocol::Welcome& welcome) {
  const bool same_store = welcome.status.store_id == store_id_;
  const bool in_doubt = std::exchange(call.sent, false) && call.is_write() && !welcome.resumed;
  if (in_doubt) {
    fail_soon(call,
              {Code::OutcomeUnknown,
               fmt::format("the request may or may not have been applied: the connection broke, "
                           "and the server at {} {}",
                           server_,
                           same_store ? "no longer has that history" : "now has another store")});
  } else if (call.cancelled) {
    fail_soon(call, late(call));
  } else if (call.is_ordered_write() && id < last_applied_) {
    fail_soon(call, {Code::Unavailable,
                     "the transaction changed nothing, and cannot be sent again in its order: the "
                     "connection broke, and a later one has been applied"});
  } else if (call.in_snapshot) {
    fail_soon(call, {Code::Expired, "the connection broke during the watch's snapshot"});
  } else if (call.started && !same_store) {
    fail_soon(call,
              {Code::Expired, fmt::format("the server at {} now has another store", server_)});
  } else {
    transmit(id, call);
  }
}

void Core::leave_if_answered() {
  const auto owed = [](const auto& entry) {
    return entry.second.sent && entry.second.is_ordered_write() && !entry.second.write_failed;
  };
  if (state_ == State::Leaving && std::ranges::none_of(calls_, owed)) drop(link_error_);
}

void Core::drop(Error cause) {
  const bool carried_calls = state_ != State::Greeting;
  link_error_ = std::move(cause);
  pinged_at_.reset();
  state_ = options_.reconnect ? State::Down : State::Closed;
  // The end of a try is news too until a first one has succeeded: greet() waits for it.
  if (std::exchange(link_, Link::Lost) != Link::Lost || store_id_ == Uid{}) news_ = true;
  backoff_ = std::clamp(2 * backoff_, backoff_min, backoff_max);
  next_try_ = steady_now() + backoff_;

  const bool is_final = state_ == State::Closed || link_error_.code == Code::Unauthenticated;
  for (auto& [id, call] : calls_) {
    const bool left_whole = !carried_calls || call.last_byte <= socket_.bytes_sent();
    if (!left_whole || !call.is_write()) call.sent = false;
    if (is_final || (call.cancelled && !call.sent)) fail_soon(call, late(call));
  }
  socket_.close();
}

void Core::drop_for_errno(int error) {
  const std::string& server = server_;
  if (error == ENOENT || error == ECONNREFUSED) {
    if (has_local_server()) absent_at_ = last_try_;
    drop({Code::Unavailable,
          fmt::format("no server is listening on {}: start one with `sluice serve --data DIR`, or "
                      "name another with --server or SLUICE_SERVER",
                      server)});
  } else if (const std::optional<Error>& failure = socket_.tls_failure()) {
    drop({failure->code, fmt::format("cannot use the server at {}: {}", server, failure->message)});
  } else if (error == ECONNRESET) {
    const bool may_want_tls = store_id_ == Uid{} && !address_.is_unix() && !uses_tls();
    drop(
        {Code::Unavailable, fmt::format("the server at {} closed the connection{}", server,
                                        may_want_tls ? "; if it serves TLS, give --ca-file" : "")});
  } else {
    drop({Code::Unavailable, fmt::format("cannot reach the server at {}: {}", server,
                                         std::generic_category().message(error))});
  }
}

}  // namespace sluice::client
