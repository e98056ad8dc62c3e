#include "net/client/core.h"

#include <fmt/core.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "engine/model/check.h"
#include "storage/codec/record.h"

namespace sluice::client {
namespace {

// The timeout of a request that waits on the server; null for any other.
std::optional<Duration>* server_timeout(protocol::Request& request) {
  return std::visit(
      [](auto& each) -> std::optional<Duration>* {
        if constexpr (requires { each.timeout; }) return &each.timeout;
        return nullptr;
      },
      request);
}

}  // namespace

Instant after(Instant start, Duration span) {
  return span >= Instant::max() - start ? Instant::max() : start + std::max(span, Duration::zero());
}

Core::Core(Options options, std::vector<Address> addresses)
    : options_(std::move(options)),
      addresses_(std::move(addresses)),
      wake_descriptor_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
  options_.server.clear();
  for (const Address& address : addresses_) {
    options_.server += (options_.server.empty() ? "" : ",") + to_string(address);
  }
  options_.credentials = with_variables(options_.credentials);
  SLUICE_CHECK(getrandom(&client_id_, sizeof client_id_, 0) == sizeof client_id_);
}

Core::~Core() { close(wake_descriptor_); }

CallId Core::start(protocol::Request request, Done done, std::optional<Duration> timeout,
                   std::shared_ptr<const WatchHandlers> handlers) {
  const std::uint64_t id = next_id_++;
  Call& call = calls_
                   .emplace_hint(calls_.end(), id,
                                 Call{std::move(request), std::move(done), std::move(handlers)})
                   ->second;

  Instant from = steady_now();
  if (const auto* waits = server_timeout(call.request)) {
    from = call.wait_ends = after(from, waits->value_or(Duration::max()));
  }
  const protocol::Traits traits = protocol::traits_of(call.request);
  call.resend = traits.resend;
  call.deadline =
      after(from, timeout.value_or(traits.is_open_ended ? Duration::max() : options_.timeout));
  first_deadline_ = std::min(first_deadline_, call.deadline);

  if (state_ == State::Ready) transmit(id, call);
  if (state_ == State::Closed) fail_soon(call, link_error_);
  return CallId{id};
}

void Core::transmit(std::uint64_t id, Call& call) {
  if (call.last_byte > 0 && call.wait_ends != Instant::max()) {
    *server_timeout(call.request) = call.wait_ends - steady_now();
  }
  if (const auto added = protocol::append_request(socket_.output(), id, call.request); !added) {
    fail_soon(call, added.error());
    return;
  }
  call.sent = true;
  call.write_failed = false;
  call.last_byte = socket_.bytes_queued();
  call.since = seen_;
}

void Core::cancel(CallId id) {
  const auto found = calls_.find(static_cast<std::uint64_t>(id));
  if (found == calls_.end()) return;
  Call& call = found->second;
  if (!call.handlers && server_timeout(call.request) == nullptr) return;

  const bool connected = state_ == State::Ready || state_ == State::Leaving;
  if (connected && call.sent) {
    SLUICE_CHECK(protocol::append_request(socket_.output(), found->first, protocol::Cancel{}));
  }
  call.cancelled = true;
  if (call.handlers) {
    calls_.erase(found);
  } else if (!call.sent) {
    fail_soon(call, late(call));
  } else {
    call.deadline = std::min(call.deadline, after(steady_now(), options_.timeout));
    first_deadline_ = std::min(first_deadline_, call.deadline);
  }
}

void Core::fail_soon(Call& call, Error error) {
  if (!call.error) call.error = std::make_unique<Error>(std::move(error));
  first_deadline_ = call.deadline = Instant{};
}

void Core::end_call(Calls::iterator call, protocol::Response response) {
  const Done done = std::move(call->second.done);
  calls_.erase(call);
  news_ = true;
  done(response);
}

void Core::end_due_calls(Instant now) {
  if (now < first_deadline_) return;
  first_deadline_ = Instant::max();
  std::vector<std::uint64_t> due;
  for (const auto& [id, call] : calls_) {
    if (call.deadline <= now) {
      due.push_back(id);
    } else {
      first_deadline_ = std::min(first_deadline_, call.deadline);
    }
  }
  for (const std::uint64_t id : due) {
    const auto found = calls_.find(id);
    if (found == calls_.end()) continue;  // An earlier callback has cancelled it.
    const Call& call = found->second;
    end_call(found, protocol::Failure{call.error ? *call.error : late(call)});
  }
}

// What a call ends with when no answer will be waited for.
Error Core::late(const Call& call) const {
  Error error = link_error_;
  if (state_ == State::Ready) {
    error = {Code::Timeout, fmt::format("the server at {} did not answer in time", server_)};
  }
  if (call.sent && call.is_write()) {
    return {Code::OutcomeUnknown, "the request may or may not have been applied: " + error.message};
  }
  return call.cancelled ? Error{Code::Timeout, "the call was cancelled"} : error;
}

void Core::poll(std::optional<Duration> timeout, int descriptor) {
  SLUICE_CHECK(!polling_);  // A callback has thrown, or has blocked on its own client.
  polling_ = true;
  const Instant until = timeout ? after(steady_now(), *timeout) : Instant::max();
  news_ = false;
  for (bool again = true; again;) {
    if (state_ == State::Down && steady_now() >= next_try_) open();
    const Instant next_check = check_for_silence();
    socket_.flush();
    const bool trying = state_ == State::Down || state_ == State::Greeting;
    const Instant wake_at = std::min({until, first_deadline_, trying ? next_try_ : next_check});
    const bool woken = wait_for_input(news_ ? Instant{} : wake_at, descriptor);

    const Instant now = steady_now();
    if (state_ == State::Greeting && now >= next_try_) {
      ++late_greetings_;
      drop({Code::Timeout, fmt::format("the server at {} does not answer", server_)});
    }
    if (pinged_at_ && now >= next_check && state_ != State::Down) {
      drop({Code::Unavailable, fmt::format("the server at {} has fallen silent", server_)});
    }
    end_due_calls(now);
    leave_if_answered();
    again = !woken && !news_ && now < until;
  }
  polling_ = false;
}

// Returns whether the caller's descriptor or wake() has ended the wait.
bool Core::wait_for_input(Instant until, int descriptor) {
  std::array<pollfd, 3> watched{
      socket_.interest(), {wake_descriptor_, POLLIN, 0}, {descriptor, POLLIN, 0}};
  const auto left = std::max(until - steady_now(), Duration::zero()).count();
  const timespec span{left / 1'000'000, left % 1'000'000 * 1000};
  if (ppoll(watched.data(), watched.size(), until == Instant::max() ? nullptr : &span, nullptr) <=
      0) {
    return false;
  }
  if (watched[0].revents != 0) {
    heard_at_ = steady_now();
    pinged_at_.reset();
    if (const int error = socket_.receive(watched[0].revents)) drop_for_errno(error);
    read_responses();
  }
  if (eventfd_t count = 0; watched[1].revents != 0) eventfd_read(wake_descriptor_, &count);
  return watched[1].revents != 0 || watched[2].revents != 0;
}

void Core::wake() const {
  const int interrupted_errno = errno;
  eventfd_write(wake_descriptor_, 1);
  errno = interrupted_errno;
}

void Core::read_responses() {
  while (!socket_.input().empty()) {
    auto received = protocol::read_response(socket_.input());
    if (!received && socket_.input().starts_with("HTTP/")) {
      drop({Code::Unavailable,
            fmt::format("{} speaks HTTP, and this client the native protocol: use the server's "
                        "socket or the address of its --listen",
                        server_)});
      return;
    }
    if (!received) {
      drop({Code::Unavailable, fmt::format("cannot understand the server at {}: {}", server_,
                                           to_string(received.error()))});
      return;
    }
    if (received->size == 0) return;
    socket_.consume(received->size);
    dispatch(received->id, received->response);
  }
}

void Core::dispatch(std::uint64_t id, protocol::Response& response) {
  const auto* failure = std::get_if<protocol::Failure>(&response);
  if (id == 0 || id == hello_id_) {
    if (const auto* welcome = std::get_if<protocol::Welcome>(&response)) on_welcome(*welcome);
    if (failure != nullptr) {
      const bool unknown = failure->error.code == Code::Unauthenticated;
      drop({unknown ? Code::Unauthenticated : Code::Unavailable,
            fmt::format("the server at {} refused the connection: {}", server_,
                        to_string(failure->error))});
    }
    return;
  }
  if (const auto* status = std::get_if<api::ServerStatus>(&response); status && id == ping_id_) {
    if (status->state == api::ServerState::Ready) return;
    link_error_ = not_ready(*status);
    state_ = State::Leaving;
  }
  const auto found = calls_.find(id);
  if (found == calls_.end()) return;  // It has timed out or was cancelled.
  Call& call = found->second;

  const bool write_failed = failure != nullptr && failure->error.code == Code::OutcomeUnknown;
  if (failure != nullptr && (failure->not_ready || write_failed) && options_.reconnect) {
    call.sent = call.write_failed = write_failed && call.is_write();
    link_error_ = failure->error;
    state_ = State::Leaving;
  } else if (failure == nullptr && call.handlers) {
    deliver(call, response);
  } else {
    if (const auto* receipt = std::get_if<api::Receipt>(&response); receipt && call.is_write()) {
      seen_ = std::max(seen_, receipt->revision);
      if (call.is_ordered_write()) last_applied_ = std::max(last_applied_, id);
    }
    end_call(found, std::move(response));
  }
}

// The position moves first, since a handler may cancel the watch.
void Core::deliver(Call& watch, const protocol::Response& response) {
  const std::shared_ptr<const WatchHandlers> handlers = watch.handlers;
  const auto reach = [&](Revision revision) {
    auto& request = std::get<api::Watch>(watch.request);
    request.snapshot = watch.in_snapshot = false;
    request.after = revision;
    seen_ = std::max(seen_, revision);
  };
  news_ = true;

  if (const auto* started = std::get_if<protocol::Started>(&response)) {
    reach(started->revision);
    if (!std::exchange(watch.started, true) && handlers->on_start)
      handlers->on_start(started->revision);
  } else if (const auto* bookmark = std::get_if<protocol::Bookmark>(&response)) {
    reach(bookmark->revision);
    if (handlers->on_bookmark) handlers->on_bookmark(bookmark->revision);
  } else if (const auto* encoded = std::get_if<protocol::Events>(&response)) {
    events_.clear();
    for (const auto& [sight, record] : *encoded) {
      const auto header = codec::peek_record(record);
      if (!header) {
        drop(header.error());
        return;
      }
      events_.push_back({sight, header->cause, header->revision, header->key(), record});
    }
    if (events_.empty()) return;
    if (watch.started) {
      reach(events_.back().revision);
    } else {
      watch.in_snapshot = true;
    }
    if (handlers->on_events) handlers->on_events(events_);
  }
}

}  // namespace sluice::client
